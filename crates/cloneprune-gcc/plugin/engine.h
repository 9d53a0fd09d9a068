// The line to the engine, a child process that starts when it is first asked something.
#pragma once

#include "json.h"

namespace cloneprune {

using Reply = std::vector<std::string>;

void remember_arguments(const plugin_name_args *plugin);
bool has_argument(const char *key);

// Sends {"<request>": content} and the attachment. Ends the compilation if no reply comes.
Reply ask_engine(const char *request, const Json &content, const std::string &attachment = "");
bool has_engine();
void stop_engine();

} // namespace cloneprune
