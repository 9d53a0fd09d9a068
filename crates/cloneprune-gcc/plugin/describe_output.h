// Facts about the function just printed that its machine code cannot tell.
#pragma once

#include "json.h"

namespace cloneprune {

// `start` and `end` bound its text in the captured assembly.
void describe_output(Json &out, size_t start, size_t end);

} // namespace cloneprune
