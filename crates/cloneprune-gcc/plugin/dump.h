// The dump file of the pass named "cloneprune".
#pragma once

#include "compat.h"

namespace cloneprune {

void request_dump(opt_pass *pass);
bool dump_enabled(opt_pass *pass);
void dump_gimple(function *fn);
void append_to_dump(opt_pass *pass, const std::string &text);

} // namespace cloneprune
