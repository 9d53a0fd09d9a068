// The work that a function does, and the conditions under which it is compiled: all that the
// engine needs to judge a clone.
#pragma once

#include "json.h"

namespace cloneprune {

// Without PHIs, labels and debug statements.
size_t count_statements(function *fn);

void describe_work(Json &out, function *fn);

// Writes several fields of an object that is open.
void describe_conditions(Json &out, function *fn);

} // namespace cloneprune
