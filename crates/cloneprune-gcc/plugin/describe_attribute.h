// What a report needs to find a version's attribute in the source, and to advise on it.
#pragma once

#include "json.h"

namespace cloneprune {

// GCC gives attributes no location, so this notes declarations and macros as they are parsed.
void watch_attributes(const char *plugin);

// Notes each `target_clones` attribute before GCC makes its versions.
void remember_clone_lists(const char *plugin);

// The strings of the attribute that a version was made from.
void describe_clone_list(Json &out, cgraph_node *version);

// Writes null unless attributes are watched.
void describe_declaration(Json &out, cgraph_node *version);
void describe_clone_macros(Json &out);

} // namespace cloneprune
