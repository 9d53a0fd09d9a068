// Keeps each resolver in one link-time partition with its versions, so that they can be compared.
#pragma once

#include "compat.h"

namespace cloneprune {

// The pass must come last of those that see the whole program.
opt_pass *make_partition_pass();

} // namespace cloneprune
