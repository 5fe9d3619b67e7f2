#include "analyser/load.hpp"

#include "values/storages.hpp"

namespace plenor {
namespace {

struct Tally {
  const Worker& worker;
  const Worker& host;
  Load load{};

  /// `in_place`: the block needs no memory on the host.
  void add_block(DType dtype, const Region& region, bool in_place) {
    const auto bytes = static_cast<double>(byte_size(dtype, region.size));
    load.touched += bytes;
    load.allocated += (in_place ? 0 : bytes) + (worker.device().shares_memory != 0 ? 0 : bytes);
    load.largest = std::max(load.largest, bytes);
  }

  void add_input(const Feed& feed, const Region& read) {
    if (feed.producer) {
      const Region pulled = feed.producer->pulled(read);
      add_step(*feed.producer, pulled, {});
      if (pulled != read) add_block(feed.value.dtype(), read, false);
      return;
    }
    const Storage& storage = *feed.value.storage();
    if (resident_buffer(storage, worker.accelerator(), read) != nullptr) return;
    add_block(feed.value.dtype(), read, storage.address(read) != nullptr);
  }

  void add_step(const Step& step, const Region& region, const Sinks& sinks) {
    const Node& node = *step.node;
    const Touch touch =
        node.touch(region, node.maps_on(worker.device()) ? worker.device() : host.device());
    load.work += static_cast<double>(region.volume()) * node.pass.cost;
    load.touched += static_cast<double>(touch.scratch);
    load.allocated += static_cast<double>(touch.scratch);
    load.largest = std::max(load.largest, static_cast<double>(touch.largest_scratch));
    for (std::size_t i = 0; i < step.feeds.size(); ++i) {
      if (!touch.inputs[i].empty()) add_input(step.feeds[i], touch.inputs[i]);
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].spec.kind != Kind::array) continue;
      const Sink* sink = sinks.empty() ? nullptr : sinks[i].get();
      const Region& written = touch.outputs[i];
      if (sink != nullptr && sink->buffer_on(worker.accelerator(), written) != nullptr) continue;
      add_block(node.outputs[i].spec.dtype, written,
                sink != nullptr && sink->address(written) != nullptr);
    }
  }
};

}  // namespace

Load load_of(const Step& step, const Region& tile, const Worker& worker, const Worker& host,
             const Sinks& sinks) {
  Tally tally{worker, host};
  tally.add_step(step, tile, sinks);
  return tally.load;
}

}  // namespace plenor
