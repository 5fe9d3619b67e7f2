#include "plenor/acc/catalogue.hpp"

#include "plenor/abi/descriptor_tree.hpp"

namespace plenor {
namespace {

template <class Entry>
Attributes descriptors(const std::deque<Entry>& entries) {
  Attributes trees = Attributes::list();
  for (const Entry& entry : entries) {
    trees.push_back(abi::to_tree(entry.descriptor).set("engine", entry.plugin));
  }
  return trees;
}

}  // namespace

Attributes describe(const Registry& registry) {
  Attributes rejected = Attributes::list();
  for (const auto& [path, reason] : registry.rejected()) {
    rejected.push_back(Attributes::group({{"path", path}, {"reason", reason}}));
  }
  return Attributes::group({{"operations", descriptors(registry.operations())},
                            {"formats", descriptors(registry.formats())},
                            {"sources", descriptors(registry.sources())},
                            {"rejected", rejected}});
}

}  // namespace plenor
