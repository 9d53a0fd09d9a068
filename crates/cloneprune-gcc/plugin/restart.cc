#include "restart.h"

#include "capture.h"
#include "engine.h"

namespace cloneprune {
namespace {

constexpr char FAILED_CLONES[] = "CLONEPRUNE_FAILED_CLONES";

std::string current_clone;
int real_stderr = -1, held_messages = -1;

std::string contents_of(int descriptor) {
  std::string text;
  char chunk[4096];
  for (ssize_t count; (count = pread(descriptor, chunk, sizeof chunk, text.size())) > 0;)
    text.append(chunk, count);
  return text;
}

bool can_read_source_again() {
  struct stat status;
  auto is_file = [&](const char *name) { return !stat(name, &status) && S_ISREG(status.st_mode); };
  return num_in_fnames && std::all_of(in_fnames, in_fnames + num_in_fnames, is_file);
}

void restart() {
  const char *earlier = getenv(FAILED_CLONES);
  setenv(FAILED_CLONES, (current_clone + " " + (earlier ? earlier : "")).c_str(), true);
  std::string command_line = contents_of(open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC));
  std::vector<char *> argv;
  for (size_t at = 0; at < command_line.size(); at += strlen(argv.back()) + 1)
    argv.push_back(&command_line[at]);
  argv.push_back(nullptr);
  stop_engine();
  // With -pipe, the next compiler writes to the same assembler, and leaves a mark of its own.
  mark_finished(";");
  fflush(stdout);
  // This may be the handler of a crash, which has its signal blocked.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execv("/proc/self/exe", argv.data());
}

void conclude(bool failed) {
  if (current_clone.empty())
    return;
  fflush(stderr);
  dup2(real_stderr, STDERR_FILENO);
  if (failed && can_read_source_again())
    restart();
  std::string messages = contents_of(held_messages);
  fwrite(messages.data(), 1, messages.size(), stderr);
  if (failed)
    fprintf(stderr,
            "cloneprune: GCC failed on the clone %s; --skip its function, or compile from a file\n",
            current_clone.c_str());
  current_clone.clear();
  close(held_messages);
}

} // namespace

void begin_clone(const std::string &symbol) {
  if (real_stderr < 0) {
    real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    // GCC ends a crash with a call to exit. So it does when the engine is lost, which is no clone's
    // fault.
    atexit([] { conclude(has_engine()); });
  }
  current_clone = symbol;
  held_messages = memfd_create("messages", MFD_CLOEXEC);
  fflush(stderr);
  dup2(held_messages, STDERR_FILENO);
}

void end_clone() { conclude(seen_error()); }

} // namespace cloneprune
