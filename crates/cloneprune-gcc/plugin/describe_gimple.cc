#include "describe_gimple.h"

namespace cloneprune {

void describe_gimple(Json &out, function *) { out.null(); }

} // namespace cloneprune
