// Automatic versions: makes and compiles the clones that the engine asks for.
//
// A function is copied just before it is optimised, when all inlining is done. The original is
// then compiled as it always would be. Before GCC moves on to the next function, each clone is
// made from the copy and compiled, so the engine can judge it against the finished original, and
// no caller is compiled before the outcome is known.
#pragma once

#include "compat.h"

namespace cloneprune {

void register_cloning(const char *plugin);

// Runs on every function once it is optimised. False for a clone that the engine does not want.
bool passes_judgement(function *fn);

} // namespace cloneprune
