// Facts from the symbol table: names, linkage, attributes, versions and dispatchers.
#pragma once

#include "json.h"

namespace cloneprune {

const char *symbol_of(tree decl);
bool is_version(cgraph_node *node);

// The head of GCC's list of the function's versions, or null if it has none.
cgraph_function_version_info *first_version(cgraph_node *node);

// Whether GCC made the table for itself, so that no program can compare its address.
bool is_anonymous_table(tree variable);

void describe_location(Json &out, location_t location);

// Writes the fields of a function's record that hold before it is compiled.
void describe_symbol(Json &out, cgraph_node *node);

void describe_dispatchers(Json &out);
void describe_anonymous_tables(Json &out);

// Whether the node is an ifunc whose resolver GCC wrote.
bool is_dispatcher(symtab_node *node);

} // namespace cloneprune
