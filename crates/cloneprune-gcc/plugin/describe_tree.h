// Types and operands of GIMPLE, written so that equal trees give equal words.
#pragma once

#include "json.h"

namespace cloneprune {

// The SSA names, variables and private tables of one function, numbered as they are met.
class Locals {
public:
  size_t number(tree local);
  size_t size() const { return in_order_.size(); }
  tree operator[](size_t number) const { return in_order_[number]; }

private:
  std::map<tree, size_t> numbers_;
  std::vector<tree> in_order_;
};

// One statement, declaration or operand, as the core's `gimple::Item` has it.
class Item {
public:
  Item(function *fn, Locals &locals) : fn_(fn), locals_(locals) { references_.open_array(); }

  Item &word(const char *aspect, const std::string &value);
  Item &word(const char *aspect, HOST_WIDE_INT value);
  Item &bytes(const char *aspect, const char *start, size_t length);
  Item &reference(const char *kind, size_t number);
  Item &reference(const char *kind, const char *name);

  Item &type(tree type);
  // Tells apart all types that the language does, as a `catch` must.
  Item &exact_type(tree type);
  Item &operand(tree operand);
  // An operand of a statement, with what GCC knows of the memory that it reads or writes.
  Item &access(tree operand);
  Item &declaration(tree local);

  void write(Json &out, const std::string &text);

private:
  void constant(tree value);
  Item &contents(tree table);
  void declared(tree decl);
  void expression(tree expression);

  function *fn_;
  Locals &locals_;
  std::string form_;
  Json references_;
};

// As in GCC's dumps, but without the numbers that -g changes.
std::string printed(tree node);
std::string printed(gimple *statement);

} // namespace cloneprune
