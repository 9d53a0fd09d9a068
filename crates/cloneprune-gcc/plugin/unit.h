// Gathers the record of each function, and has the engine finish the unit.
#pragma once

#include "json.h"

namespace cloneprune {

// Runs once, after the last interprocedural pass. Ends the capture if the engine has nothing to do.
void survey_unit(opt_pass *dump_pass);

// Whether the engine said that the function need not be compiled.
bool is_skipped(function *fn);

// The stages of one function, in order.
void record_optimised(function *fn);
void record_text_start();
void record_text_end(function *fn);

void finish_unit();

} // namespace cloneprune
