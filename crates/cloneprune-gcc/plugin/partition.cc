// GCC makes clones long after their default, and partitions in that order. But it never parts a
// ring of `same_comdat_group` links, and it writes the links out only for symbols that have a
// COMDAT group. A ring of symbols without one therefore steers the partitioning, and leaves no
// other trace.

#include "partition.h"

#include "describe_symbol.h"

namespace cloneprune {
namespace {

// Aliases and thunks must follow their targets instead.
bool can_join_ring(cgraph_node *node) {
  return !node->get_comdat_group() && !node->same_comdat_group && !node->alias && !node->thunk &&
         !DECL_COMDAT(node->decl) && node->get_partitioning_class() == SYMBOL_PARTITION;
}

void tie_to_versions(cgraph_node *resolver) {
  std::vector<cgraph_node *> ring = {resolver};
  ipa_ref *reference;
  for (unsigned i = 0; resolver->iterate_reference(i, reference); i++) {
    auto *version = dyn_cast<cgraph_node *>(reference->referred);
    if (version && !std::count(ring.begin(), ring.end(), version))
      ring.push_back(version);
  }
  if (ring.size() > 1 && std::all_of(ring.begin(), ring.end(), can_join_ring))
    for (size_t i = 0; i < ring.size(); i++)
      ring[i]->same_comdat_group = ring[(i + 1) % ring.size()];
}

class PartitionPass : public ipa_opt_pass_d {
public:
  PartitionPass()
      : ipa_opt_pass_d({IPA_PASS, "*partition", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0}, g, nullptr,
                       nullptr, nullptr, nullptr, nullptr, nullptr, 0, nullptr, nullptr) {}

  // GCC's own checks would reject such a ring.
  bool gate(function *) override { return flag_wpa && !flag_checking; }

  unsigned execute(function *) override {
    cgraph_node *node;
    FOR_EACH_DEFINED_FUNCTION(node)
      if (is_dispatcher(node))
        tie_to_versions(node->get_alias_target());
    return 0;
  }
};

} // namespace

opt_pass *make_partition_pass() { return new PartitionPass; }

} // namespace cloneprune
