// Survives a clone that GCC cannot compile.
//
// A clone can meet a bug in GCC that the original does not, or run out of registers for its inline
// assembly. GCC cannot go on after either, so the compiler starts afresh in the same process, and
// the engine learns from the environment which clones have failed. No assembly has been written
// yet.
#pragma once

#include "compat.h"

namespace cloneprune {

// Holds the compiler's messages back until `end_clone`.
void begin_clone(const std::string &symbol);

// Does not return if the clone gave an error and the source can be read again.
void end_clone();

} // namespace cloneprune
