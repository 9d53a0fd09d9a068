#include "engine.h"

namespace cloneprune {
namespace {

constexpr int PROTOCOL_VERSION = 1;

const plugin_name_args *plugin_arguments;
pid_t engine_process;
FILE *engine_line;

const char *argument(const char *key) {
  for (int i = 0; i < plugin_arguments->argc; i++)
    if (!strcmp(plugin_arguments->argv[i].key, key))
      return plugin_arguments->argv[i].value ? plugin_arguments->argv[i].value : "";
  return nullptr;
}

[[noreturn]] void engine_failed() {
  stop_engine();
  fatal_error(UNKNOWN_LOCATION, "the cloneprune engine stopped before this file was finished; "
                                "compile it again, or without cloneprune");
}

void start_engine() {
  const char *path = argument("engine");
  int ends[2];
  if (!path || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
    fatal_error(UNKNOWN_LOCATION, "cannot reach the cloneprune engine; load the plugin with the "
                                  "flags that %<cloneprune flags%> prints");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const char *argv[] = {path, "engine", nullptr};
  int failure =
      posix_spawn(&engine_process, path, &actions, nullptr, const_cast<char **>(argv), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure)
    fatal_error(UNKNOWN_LOCATION, "cannot start %qs: %s; run %<cloneprune flags%> again", path,
                xstrerror(failure));
  engine_line = fdopen(ends[0], "r");
}

void greet_engine() {
  Json hello;
  hello.open_object().key("protocol").number(PROTOCOL_VERSION);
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
  if (!fgets(line, sizeof line, engine_line))
    engine_failed();
  return strtoull(line, nullptr, 10);
}

} // namespace

void remember_arguments(const plugin_name_args *plugin) { plugin_arguments = plugin; }

bool has_argument(const char *key) { return argument(key) != nullptr; }

Reply ask_engine(const char *request, const Json &content, const std::string &attachment) {
  if (!engine_line) {
    start_engine();
    greet_engine();
  }
  Json message;
  message.open_object().key(request).raw(content.text()).close_object();
  send_bytes(std::to_string(attachment.size()) + "\n" + message.text() + "\n");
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
  if (!engine_line)
    return;
  fclose(engine_line);
  engine_line = nullptr;
  waitpid(engine_process, nullptr, 0);
}

} // namespace cloneprune
