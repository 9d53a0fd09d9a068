#include "unit.h"

#include "capture.h"
#include "describe_attribute.h"
#include "describe_gimple.h"
#include "describe_output.h"
#include "describe_symbol.h"
#include "dump.h"
#include "engine.h"

namespace cloneprune {
namespace {

// Each record is a JSON object that is still open.
std::map<int, Json> records;
std::vector<int> record_order;

std::set<std::string> skipped_symbols;
Json dispatchers, anonymous_tables;
opt_pass *reporting_pass;
bool surveyed;
size_t text_start;

Json &record_of(cgraph_node *node) {
  Json &record = records[DECL_UID(node->decl)];
  if (record.text().empty()) {
    record_order.push_back(DECL_UID(node->decl));
    describe_symbol(record.open_object(), node);
  }
  return record;
}

Json &record_of(function *fn) { return record_of(cgraph_node::get(fn->decl)); }

// Whether every function is described in full, even in a unit with nothing to decide.
bool is_reporting() {
  return (has_argument("report") && !has_argument("brief")) || dump_enabled(reporting_pass);
}

void describe_unit(Json &out) {
  out.open_object().key("source").string(main_input_filename ? main_input_filename : "");
  out.key("functions").open_array();
  for (int id : record_order)
    out.raw(records[id].text()).close_object();
  out.close_array().key("dispatchers").raw(dispatchers.text());
  out.key("anonymous_tables").raw(anonymous_tables.text());
  describe_clone_macros(out.key("clone_macros"));
  out.key("global_registers").open_array();
  for (unsigned number = 0; number < FIRST_PSEUDO_REGISTER; number++)
    if (global_regs[number])
      out.string(reg_names[number]);
  out.close_array().key("dump").boolean(dump_enabled(reporting_pass)).close_object();
}

} // namespace

void survey_unit(opt_pass *dump_pass) {
  reporting_pass = dump_pass;
  surveyed = true;
  cgraph_node *node;
  FOR_EACH_FUNCTION(node)
    if (is_version(node) && !node->inlined_to && !node->ifunc_resolver &&
        (node->in_other_partition || (node->definition && !DECL_EXTERNAL(node->decl))))
      record_of(node);
  if (records.empty() && !is_reporting() && !has_argument("auto")) {
    write_assembly(end_capture());
    return;
  }
  describe_dispatchers(dispatchers);
  describe_anonymous_tables(anonymous_tables);
  if (!records.empty()) {
    Json unit;
    describe_unit(unit);
    for (const std::string &symbol : ask_engine("survey", unit))
      skipped_symbols.insert(symbol);
  }
}

bool is_skipped(function *fn) {
  return !skipped_symbols.empty() && skipped_symbols.count(symbol_of(fn->decl));
}

void record_optimised(function *fn) {
  if (surveyed && is_capturing() && is_reporting()) {
    describe_gimple(record_of(fn).key("gimple"), fn);
    dump_gimple(fn);
  }
}

void record_text_start() {
  if (is_capturing())
    text_start = captured_bytes();
}

void record_text_end(function *fn) {
  if (surveyed && is_capturing())
    describe_output(record_of(fn).key("output"), text_start, captured_bytes());
}

void finish_unit() {
  if (!is_capturing())
    return;
  std::string assembly = end_capture();
  if (!surveyed || seen_error()) {
    write_assembly(assembly);
  } else {
    Json unit;
    describe_unit(unit);
    Reply reply = ask_engine("finish", unit, assembly);
    write_assembly(reply.at(0));
    if (dump_enabled(reporting_pass))
      append_to_dump(reporting_pass, reply.at(1));
  }
  stop_engine();
}

} // namespace cloneprune
