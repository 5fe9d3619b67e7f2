#include "analyser/tiling/load.hpp"

namespace plenor {
namespace {

struct Tally {
  const Device& device;
  const Device& host;
  Load load{};

  /// `on_host`: it needs memory there, besides any on the device.
  double add_block(DType dtype, const Region& region, bool on_host) {
    const auto bytes = static_cast<double>(byte_size(dtype, region.size));
    load.touched += bytes;
    load.allocated +=
        (on_host ? bytes : 0) + (device.has_own_memory() && !device.is_discrete() ? bytes : 0);
    load.largest = std::max(load.largest, bytes);
    return bytes;
  }

  /// `apart`: its pass runs in a device's own memory.
  void add_input(const Feed& feed, const Region& read, bool apart) {
    if (feed.producer) {
      const Region pulled = feed.producer->pulled(read);
      add_chain(*feed.producer, pulled, {}, apart);
      if (pulled != read) add_block(feed.value.dtype(), read, !apart);
      return;
    }
    Storage& storage = *feed.value.storage();
    const bool resident = apart && Resident::on(device.accelerator(), storage) != nullptr;
    if (resident && read.size == feed.value.shape()) return;
    const double bytes =
        add_block(feed.value.dtype(), read, !apart && storage.address(read) == nullptr);
    if (apart && !resident) load.moved += bytes;
  }

  void add_output(const Spec& spec, const Region& written, const Sink* sink, bool apart,
                  bool stays) {
    if (apart && sink != nullptr) {
      const bool resident = sink->resident_on(device.accelerator()) != nullptr;
      if (resident && written.size == spec.shape) return;
      stays = resident || sink->adds_on(device.accelerator());
    }
    const bool in_place = sink != nullptr && sink->address(written) != nullptr;
    const double bytes = add_block(spec.dtype, written, !stays && !in_place);
    if (apart && !stays) load.moved += bytes;
  }

  void add_chain(const Chain& chain, const Region& region, const Sinks& sinks, bool read_apart) {
    const Node& node = *chain.node;
    const Device& mapper = node.maps_on(device.info()) ? device : host;
    const bool apart = mapper.has_own_memory();
    const Footprint footprint = node.footprint(region, mapper.info());
    load.work += static_cast<double>(region.volume()) * node.pass.cost;
    load.touched += static_cast<double>(footprint.scratch);
    load.allocated += mapper.is_discrete() ? 0 : static_cast<double>(footprint.scratch);
    load.largest = std::max(load.largest, static_cast<double>(footprint.largest_scratch));
    const double moved_before = load.moved;
    for (std::size_t i = 0; i < chain.feeds.size(); ++i) {
      if (!footprint.inputs[i].empty()) add_input(chain.feeds[i], footprint.inputs[i], apart);
    }
    // The next chunk arrives while this one is in use.
    if (node.pass.chunk_axis >= 0) load.touched += load.moved - moved_before;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].spec.kind != Kind::array) continue;
      const Sink* sink = sinks.empty() ? nullptr : sinks[i].get();
      const bool stays = apart && (sinks.empty() ? read_apart : sink == nullptr);
      add_output(node.outputs[i].spec, footprint.outputs[i], sink, apart, stays);
    }
  }
};

}  // namespace

Load load_of(const Chain& chain, const Region& tile, const Device& device, const Device& host,
             const Sinks& sinks) {
  Tally tally{device, host};
  tally.add_chain(chain, tile, sinks, false);
  return tally.load;
}

}  // namespace plenor
