#include "engine.h"

#include "capture.h"

namespace cloneprune {

// Defined by the unit that includes the plugin's sources when it is built.
extern const unsigned long long SOURCE_DIGEST;

namespace {

constexpr size_t MOST_COPIED_BYTES = 1 << 16;

const plugin_name_args *plugin_arguments;
pid_t engine_process;
FILE *engine_line;

const char *argument(const char *key) {
  for (int i = 0; i < plugin_arguments->argc; i++)
    if (!strcmp(plugin_arguments->argv[i].key, key))
      return plugin_arguments->argv[i].value ? plugin_arguments->argv[i].value : "";
  return nullptr;
}

// Undoes the %XX that keep GCC from damaging a value.
std::string unescaped(const char *value) {
  std::string text;
  for (; *value; value++) {
    bool is_escape = value[0] == '%' && ISXDIGIT(value[1]) && ISXDIGIT(value[2]);
    text += is_escape ? std::stoi(std::string(value + 1, 2), nullptr, 16) : *value;
    value += is_escape ? 2 : 0;
  }
  return text;
}

// Returns the engine's wait status.
int hang_up() {
  fclose(engine_line);
  engine_line = nullptr;
  int status = 0;
  waitpid(engine_process, &status, 0);
  return status;
}

[[noreturn]] void engine_failed() {
  int status = hang_up();
  if (WIFSIGNALED(status))
    fatal_error(UNKNOWN_LOCATION,
                "the cloneprune engine was stopped by a signal (%s); compile again, with fewer "
                "jobs if memory ran out, or without cloneprune",
                strsignal(WTERMSIG(status)));
  fatal_error(UNKNOWN_LOCATION,
              "the cloneprune engine ended early with status %d; mend what it reports above, or "
              "compile without cloneprune",
              WEXITSTATUS(status));
}

void start_engine() {
  const char *given = argument("engine");
  int ends[2];
  if (!given || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
    fatal_error(UNKNOWN_LOCATION, "cannot reach the cloneprune engine; load the plugin with the "
                                  "flags that %<cloneprune flags%> prints");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::string path = unescaped(given);
  // Under a compiler's name, which its file may have, it would act as that compiler.
  const char *argv[] = {"cloneprune", "engine", nullptr};
  int failure = posix_spawn(&engine_process, path.c_str(), &actions, nullptr,
                            const_cast<char **>(argv), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure)
    fatal_error(UNKNOWN_LOCATION,
                "cannot start %qs: %s; if cloneprune has moved, build again, with fresh options if "
                "they came from %<cloneprune flags%>",
                path.c_str(), xstrerror(failure));
  engine_line = fdopen(ends[0], "r");
}

void greet_engine() {
  Json hello;
  hello.open_object().key("protocol").number(SOURCE_DIGEST);
  hello.key("arch").string(architecture());
  hello.key("intel_syntax").boolean(uses_intel_syntax());
  hello.key("large_model").boolean(uses_large_model());
  hello.key("source").string(main_input_filename ? main_input_filename : "");
  hello.key("arguments").open_array();
  for (int i = 0; i < plugin_arguments->argc; i++) {
    const plugin_argument &given = plugin_arguments->argv[i];
    hello.open_array().string(given.key).string(given.value ? given.value : "").close_array();
  }
  hello.close_array().key("options").open_array();
  for (unsigned i = 1; i < save_decoded_options_count; i++)
    hello.string(save_decoded_options[i].orig_option_with_args_text);
  ask_engine("hello", hello.close_array().close_object());
}

void send_bytes(const std::string &bytes) {
  for (size_t sent = 0; sent < bytes.size();) {
    // A dead engine must give an error, not SIGPIPE.
    ssize_t count =
        send(fileno(engine_line), bytes.data() + sent, bytes.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR)
      engine_failed();
    sent += MAX(count, 0);
  }
}

size_t receive_number() {
  char line[32];
  if (!fgets(line, sizeof line, engine_line) || !ISDIGIT(line[0]) || !strchr(line, '\n'))
    engine_failed();
  return strtoull(line, nullptr, 10);
}

} // namespace

void remember_arguments(const plugin_name_args *plugin) { plugin_arguments = plugin; }

bool has_argument(const char *key) { return argument(key) != nullptr; }

Reply ask_engine(const char *request, const Json &content, const std::string &attachment) {
  if (!engine_line) {
    mark_unfinished();
    start_engine();
    greet_engine();
  }
  std::string head = std::to_string(attachment.size()) + "\n{\"" + request + "\":";
  // A small request wakes the engine once, and a large one is not copied.
  if (content.text().size() <= MOST_COPIED_BYTES) {
    send_bytes(head + (content.text().empty() ? "null" : content.text()) + "}\n");
  } else {
    send_bytes(head);
    send_bytes(content.text());
    send_bytes("}\n");
  }
  send_bytes(attachment);

  Reply reply(receive_number());
  for (std::string &part : reply) {
    part.resize(receive_number());
    if (fread(&part[0], 1, part.size(), engine_line) != part.size())
      engine_failed();
  }
  return reply;
}

bool has_engine() { return engine_line != nullptr; }

void stop_engine() {
  if (engine_line)
    hang_up();
}

} // namespace cloneprune
