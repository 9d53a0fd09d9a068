// Optimised GIMPLE, for the statistics and structural comparison in reports.
#pragma once

#include "json.h"

namespace cloneprune {

void describe_gimple(Json &out, function *fn);

} // namespace cloneprune
