// Optimised GIMPLE, for the statistics and structural comparison in reports.
#pragma once

#include "json.h"

namespace cloneprune {

// Writes the core's `gimple::Body`. What it has no words for is marked opaque, never left out.
void describe_gimple(Json &out, function *fn);

} // namespace cloneprune
