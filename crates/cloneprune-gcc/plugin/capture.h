// Holds back the unit's assembly, so that the engine can rewrite it before the assembler sees it.
#pragma once

#include "compat.h"

namespace cloneprune {

void begin_capture();
bool is_capturing();
size_t captured_bytes();

// Should the compiler be killed from here on, nothing will take its empty output for good.
void mark_unfinished();
// Takes that back. `separator` ends the statement that tells an assembler so.
void mark_finished(const char *separator);

// Returns what was held back. GCC writes to the real file again from here on.
std::string end_capture();
void write_assembly(const std::string &text);

} // namespace cloneprune
