// The dump file of the pass named "cloneprune". GCC names, opens and closes it like any other.
#pragma once

#include "compat.h"

namespace cloneprune {

// Does what -fdump-tree-cloneprune would, which GCC 12 rejects because it reads it before plugins.
void request_dump(opt_pass *pass);
bool dump_enabled(opt_pass *pass);

// Heads the function's GIMPLE, which the pass manager prints when the pass returns.
void dump_gimple(function *fn);
void append_to_dump(opt_pass *pass, const std::string &text);

} // namespace cloneprune
