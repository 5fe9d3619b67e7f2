#include "analyser/output/task.hpp"

#include "plenor/core/checksum.hpp"

namespace plenor {
namespace {

void add_chain(Checksum& sum, const Chain& chain) {
  const Node& node = *chain.node;
  sum.add_text(concat(node.serial, ' ', node.label, ' ', node.domain, ' ', node.grain, ' ',
                      node.pass.chunk_axis));
  for (const NodeOutput& output : node.outputs) {
    sum.add_text(concat(output.spec, output.combine, output.spec.attributes["depends_on"]));
  }
  for (const Feed& feed : chain.feeds) {
    sum.add_text(concat(feed.value.spec(), feed.value.output()));
    if (feed.producer) add_chain(sum, *feed.producer);
  }
}

}  // namespace

std::int64_t Task::signature() const {
  Checksum sum;
  add_chain(sum, chain);
  for (const Region& region : regions) sum.add_text(concat(region.start, ' ', region.size));
  for (const auto& sink : sinks) sum.add_text(sink ? concat("into ", sink->block()) : "dropped");
  return static_cast<std::int64_t>(sum.value());
}

}  // namespace plenor
