#include "dump.h"

namespace cloneprune {

void request_dump(opt_pass *) {}
bool dump_enabled(opt_pass *) { return false; }
void dump_gimple(function *) {}
void append_to_dump(opt_pass *, const std::string &) {}

} // namespace cloneprune
