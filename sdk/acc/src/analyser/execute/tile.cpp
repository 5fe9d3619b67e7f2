#include "analyser/execute/tile.hpp"

#include <utility>

namespace plenor {

Tile::Tile(const Means& means, const Chain& chain, const Region& tile, Progress progress)
    : plenor_tile{},
      means_(means),
      observer_(means.scheduler.observer),
      chain_(chain),
      node_(*chain.node),
      lane_(node_.maps_on(means.lane.device().info()) ? means.lane : means.host),
      region_(tile),
      progress_(std::move(progress)),
      input_blocks_(chain.feeds.size()) {
  size = sizeof(plenor_tile);
  host = &means.scheduler.context.host_table;
  device = &lane_.device().info();
  region = chunk = abi::lend(tile);
  inputs = input_blocks_.data();
  if (node_.pass.chunk_axis >= 0) next_chunk_start_ = tile.start[node_.pass.chunk_axis];
}

void Tile::throw_if_stopped() const {
  observer_.throw_if_cancelled();
  if (means_.scheduler.abandoned()) throw Error(Status::cancelled, "another tile has failed");
}

void Tile::map(const Sinks& sinks) {
  throw_if_stopped();
  const Footprint footprint = node_.footprint(region_, *device);
  if (node_.pass.chunk_axis < 0) fetch_inputs(footprint);
  make_outputs(footprint, sinks);
  abi::call(lane_.device().is_host() ? node_.pass.map_host : node_.pass.map_device, node_.pass.self,
            static_cast<plenor_tile*>(this));
  scratch_.clear();
  input_buffers_.clear();
}

void Tile::fetch_inputs(const Footprint& footprint) {
  for (std::size_t i = 0; i < chain_.feeds.size(); ++i) {
    const Feed& feed = chain_.feeds[i];
    const Region held = block_for(feed, footprint.inputs[i]);
    Buffer& buffer = *input_buffers_.emplace_back(held.empty() ? std::make_unique<Buffer>(lane_, 0)
                                                  : feed.producer ? pull(feed, held)
                                                                  : fetch(feed.value, held));
    buffer.move_to(lane_);
    input_blocks_[i] = {&buffer, static_cast<std::int32_t>(feed.value.dtype()), abi::lend(held)};
  }
}

Region Tile::block_for(const Feed& feed, const Region& read) const {
  if (node_.pass.takes_wider_inputs == 0 || feed.producer || read.rank() == 0 || read.empty())
    return read;
  const Region whole = Region::whole(feed.value.shape());
  Storage& storage = *feed.value.storage();
  const Region wider = whole.with(0, read.start[0], read.end(0));
  if (lane_.device().has_own_memory()) {
    return wider == whole && Resident::on(lane_.device().accelerator(), storage) != nullptr ? whole
                                                                                            : read;
  }
  const bool fits = lane_.device().is_host() ||
                    byte_size(feed.value.dtype(), wider.size) <= device->largest_buffer;
  return fits && storage.address(wider) != nullptr ? wider : read;
}

std::unique_ptr<Buffer> Tile::crop(DType dtype, const Place& from, const Region& wanted) const {
  auto part = std::make_unique<Buffer>(lane_, byte_size(dtype, wanted.size));
  lane_.copy(dtype, from, {part->handle(), nullptr, wanted});
  return part;
}

std::unique_ptr<Buffer> Tile::pull(const Feed& feed, const Region& wanted) const {
  Tile earlier(means_, *feed.producer, feed.producer->pulled(wanted));
  earlier.map({});
  Result& result = earlier.results_[feed.value.output()];
  if (result.region == wanted) return std::move(result.buffer);

  const DType dtype = feed.value.dtype();
  if (result.buffer->lies_on(lane_))
    return crop(dtype, {result.buffer->handle(), nullptr, result.region}, wanted);
  const std::size_t bytes = byte_size(dtype, wanted.size);
  const std::shared_ptr<std::byte> part = lane_.budget().allocate(bytes);
  copy_shared(dtype, result.buffer->on_host().get(), result.region, part.get(), wanted);
  return std::make_unique<Buffer>(part, bytes, true);
}

std::unique_ptr<Buffer> Tile::fetch(const Value& array, const Region& wanted) const {
  const std::size_t bytes = byte_size(array.dtype(), wanted.size);
  Storage& storage = *array.storage();
  const bool apart = lane_.device().has_own_memory();
  if (const Resident* resident =
          apart ? Resident::on(lane_.device().accelerator(), storage) : nullptr) {
    const Place place = resident->place();
    return place.region == wanted ? std::make_unique<Buffer>(lane_, place.buffer, bytes)
                                  : crop(array.dtype(), place, wanted);
  }
  if (std::byte* address = apart ? nullptr : storage.address(wanted)) {
    return std::make_unique<Buffer>(borrowed(address), bytes, true);
  }

  // A device that is still at work goes on computing meanwhile.
  const Phase phase = lane_.is_ahead() ? Phase::idle : means_.scheduler.phase();
  const Monitor::Timed timed(observer_, storage.in_memory() ? phase : Phase::read, phase);
  if (apart)
    return std::make_unique<Buffer>(lane_, lane_.fetch(storage, array.dtype(), wanted), bytes);
  const std::shared_ptr<std::byte> memory = lane_.budget().allocate(bytes);
  storage.read(wanted, memory.get());
  return std::make_unique<Buffer>(memory, bytes, true);
}

void Tile::make_outputs(const Footprint& footprint, const Sinks& sinks) {
  const bool apart = lane_.device().has_own_memory();
  results_.resize(node_.outputs.size());
  output_blocks_.resize(node_.outputs.size());
  outputs = output_blocks_.data();
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const NodeOutput& output = node_.outputs[i];
    Result& result = results_[i];
    if (output.combine == PLENOR_APPEND) {
      result.rows = output.columns;
      continue;
    }
    result.region = footprint.outputs[i];
    const std::size_t bytes = byte_size(output.spec.dtype, result.region.size);
    if (!sinks.empty() && sinks[i] && bytes > 0) {
      result.place = sinks[i]->address(result.region);
      if (apart) result.resident = sinks[i]->resident_on(lane_.device().accelerator());
    }
    if (result.resident != nullptr && result.resident->place().region == result.region) {
      result.buffer = std::make_unique<Buffer>(lane_, result.resident->place().buffer, bytes);
    } else if (!apart && !sinks.empty() && bytes > 0) {
      result.buffer = std::make_unique<Buffer>(
          result.place != nullptr ? borrowed(result.place) : lane_.budget().allocate(bytes), bytes,
          false);
      result.buffer->move_to(lane_);
    } else {
      result.buffer = std::make_unique<Buffer>(lane_, bytes);
    }
    if (output.combine == PLENOR_ADD) result.buffer->clear();
    output_blocks_[i] = {result.buffer.get(), static_cast<std::int32_t>(output.spec.dtype),
                         abi::lend(result.region)};
  }
}

Outcome Tile::collect(const Sinks& sinks) {
  const Accelerator& accelerator = lane_.device().accelerator();
  Outcome outcome(results_.size());
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (!sinks[i]) continue;
    Result& result = results_[i];
    Part& part = outcome[i];
    part.region = result.region;
    part.rows = std::move(result.rows);
    part.in_place = result.resident != nullptr || result.place != nullptr;
    if (!result.buffer) continue;
    if (result.resident != nullptr) {
      const Place from{result.buffer->handle(), nullptr, result.region};
      if (from.buffer != result.resident->place().buffer)
        lane_.copy(node_.outputs[i].spec.dtype, from, result.resident->place());
      continue;
    }
    part.bytes = result.buffer->bytes;
    if (part.bytes > 0 && result.buffer->lies_on(lane_) && sinks[i]->adds_on(accelerator)) {
      lane_.settle();
      part.lease = result.buffer->release();
      part.device = &accelerator;
    } else {
      part.data = result.buffer->on_host(result.place);
    }
  }
  results_.clear();
  means_.lane.settle();
  return outcome;
}

bool Tile::next_chunk() {
  const int axis = node_.pass.chunk_axis;
  if (axis < 0) fail("the pass '", node_.label, "' has no chunk axis");
  const Index first = next_chunk_start_;
  input_buffers_.clear();
  if (!lane_.device().has_own_memory()) {
    lane_.settle();
  } else if (first < region_.end(axis)) {
    // Only the chunk before the last must have ended: the next is read while the last is computed.
    lane_.await(std::exchange(chunk_fence_, lane_.signal()));
  }
  throw_if_stopped();
  if (progress_)
    progress_(static_cast<double>(first - region_.start[axis]) /
              static_cast<double>(region_.size[axis]));
  if (first == region_.end(axis)) return false;
  const Index aligned = first / node_.grain[axis] * node_.grain[axis];
  next_chunk_start_ = std::min(aligned + means_.chunk_length, region_.end(axis));
  const Region part = region_.with(axis, first, next_chunk_start_);
  chunk = abi::lend(part);
  fetch_inputs(node_.footprint(part, *device));
  return true;
}

void Tile::append(std::size_t output, const Attributes& rows) {
  if (output >= results_.size() || results_[output].buffer) {
    fail("output ", output, " of the pass '", node_.label, "' is not an appended table");
  }
  results_[output].rows.append_rows(rows);
}

void Tile::report(double fraction) {
  lane_.keep_pace();
  throw_if_stopped();
  if (progress_) progress_(fraction);
}

Buffer* Tile::allocate(std::size_t bytes) { return &scratch_.emplace_back(lane_, bytes); }

void Tile::free(const plenor_buffer* buffer) {
  scratch_.remove_if([&](const Buffer& held) { return &held == buffer; });
}

void* Tile::build(const char* source, const char* options) {
  return lane_.device().accelerator().build(source, options, observer_);
}

void Tile::tune(const std::string& name, const std::vector<Index>& choices, Index& value) const {
  const std::optional<Index> found = lane_.device().tuned_size(name);
  if (found && std::count(choices.begin(), choices.end(), *found) > 0) value = *found;
  if (observer_.on_kernel_size) observer_.on_kernel_size(name, value, choices);
}

void Tile::launch(const plenor_launch& launch) {
  throw_if_stopped();
  if (launch.items[0] == 0 || launch.items[1] == 0 || launch.items[2] == 0) return;
  std::vector<plenor_kernel_argument> arguments(launch.arguments,
                                                launch.arguments + launch.argument_count);
  for (plenor_kernel_argument& argument : arguments) {
    if (argument.kind == PLENOR_BUFFER_ARGUMENT && argument.data != nullptr) {
      argument.data =
          static_cast<const Buffer*>(static_cast<const plenor_buffer*>(argument.data))->handle();
    }
  }
  plenor_launch native = launch;
  native.arguments = arguments.data();
  ++observer_.launches;
  const double compiling = queue().launch(native);
  if (compiling > 0) observer_.rebook(compiling, Phase::compute, Phase::build);
}

}  // namespace plenor
