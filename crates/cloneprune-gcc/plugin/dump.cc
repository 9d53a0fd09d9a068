#include "dump.h"

#include "describe_symbol.h"

namespace cloneprune {
namespace {

dump_file_info *dump_of(opt_pass *pass) {
  return g->get_dumps()->get_dump_file_info(pass->static_pass_number);
}

} // namespace

void request_dump(opt_pass *pass) {
  constexpr int enabled_but_not_yet_opened = -1;
  if (!dump_enabled(pass))
    dump_of(pass)->pstate = enabled_but_not_yet_opened;
}

bool dump_enabled(opt_pass *pass) { return pass && dump_of(pass)->pstate != 0; }

void dump_gimple(function *fn) {
  if (dump_file)
    fprintf(dump_file, ";; Optimised GIMPLE of %s\n", symbol_of(fn->decl));
}

void append_to_dump(opt_pass *pass, const std::string &text) {
  if (FILE *file = dump_begin(pass->static_pass_number, nullptr)) {
    fwrite(text.data(), 1, text.size(), file);
    dump_end(pass->static_pass_number, file);
  }
}

} // namespace cloneprune
