#include "inline.h"

Uses other(int x) { return use_all(x); }
