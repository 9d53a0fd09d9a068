// A second plugin, which stands for a bug in GCC: it crashes on every clone for x86-64-v4.
#include <csignal>
#include <cstring>

const char *current_function_name();

extern "C" {
int plugin_is_GPL_compatible;
int get_named_event_id(const char *name, int insert);
void register_callback(const char *plugin, int event, void (*callback)(void *, void *), void *data);

int plugin_init() {
  auto crash = [](void *, void *) {
    if (strstr(current_function_name(), "x86_64_v4"))
      raise(SIGSEGV);
  };
  register_callback("crash", get_named_event_id("PLUGIN_PASS_EXECUTION", 0), crash, nullptr);
  return 0;
}
}
