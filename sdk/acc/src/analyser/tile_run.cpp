#include "analyser/tile_run.hpp"

#include "boundary/host_table.hpp"
#include "values/storages.hpp"

namespace plenor {

TileRun::TileRun(const Lane& lane, const Step& step, const Region& tile, Progress progress)
    : plenor_tile{},
      lane_(lane),
      step_(step),
      node_(*step.node),
      station_(node_.maps_on(lane.station.worker.device()) ? lane.station : lane.host),
      region_(tile),
      progress_(std::move(progress)),
      input_blocks_(step.feeds.size()) {
  size = sizeof(plenor_tile);
  host = &host_table();
  device = &station_.worker.device();
  region = chunk = abi::lend(tile);
  inputs = input_blocks_.data();
  if (node_.pass.chunk_axis >= 0) next_chunk_start_ = tile.start[node_.pass.chunk_axis];
}

void TileRun::throw_if_stopped() const {
  lane_.observer.throw_if_cancelled();
  if (lane_.abandoned) throw Error(Status::cancelled, "another tile has failed");
}

void TileRun::map(const Sinks& sinks) {
  throw_if_stopped();
  const Touch touch = node_.touch(region_, *device);
  if (node_.pass.chunk_axis < 0) fetch_inputs(touch);
  make_outputs(touch, sinks);
  abi::call(station_.worker.is_host() ? node_.pass.map_host : node_.pass.map_device,
            node_.pass.self, static_cast<plenor_tile*>(this));
  scratch_.clear();
  input_buffers_.clear();
}

void TileRun::fetch_inputs(const Touch& touch) {
  input_buffers_.clear();
  for (std::size_t i = 0; i < step_.feeds.size(); ++i) {
    const Region held = block_for(step_.feeds[i], touch.inputs[i]);
    Buffer& buffer = *input_buffers_.emplace_back(fetch(step_.feeds[i], held));
    buffer.move_to(station_);
    input_blocks_[i] = {&buffer, static_cast<std::int32_t>(step_.feeds[i].value.dtype()),
                        abi::lend(held)};
  }
}

Region TileRun::block_for(const Feed& feed, const Region& read) const {
  if (node_.pass.takes_wider_inputs == 0 || device->shares_memory == 0 || feed.producer ||
      read.rank() == 0 || read.empty()) {
    return read;
  }
  const Region wider = Region::whole(feed.value.shape()).with(0, read.start[0], read.end(0));
  const bool fits = station_.worker.is_host() ||
                    byte_size(feed.value.dtype(), wider.size) <= device->largest_buffer;
  return fits && feed.value.storage()->address(wider) != nullptr ? wider : read;
}

std::unique_ptr<Buffer> TileRun::fetch(const Feed& feed, const Region& wanted) const {
  const DType dtype = feed.value.dtype();
  const std::size_t bytes = byte_size(dtype, wanted.size);
  if (bytes == 0) return std::make_unique<Buffer>(station_, 0);

  if (feed.producer) {
    TileRun earlier(lane_, *feed.producer, feed.producer->pulled(wanted));
    earlier.map({});
    Result& result = earlier.results_[feed.value.output()];
    if (result.region == wanted) return std::move(result.buffer);
    const std::shared_ptr<std::byte> part = station_.budget.allocate(bytes);
    copy_shared(dtype, result.buffer->on_host(station_.budget).get(), result.region, part.get(),
                wanted);
    return std::make_unique<Buffer>(part, bytes, true);
  }

  const Storage& storage = *feed.value.storage();
  if (void* resident = resident_buffer(storage, station_.worker.accelerator(), wanted)) {
    return std::make_unique<Buffer>(station_, resident, bytes);
  }
  std::shared_ptr<std::byte> memory = borrowed(storage.address(wanted));
  if (!memory) {
    memory = station_.budget.allocate(bytes);
    const Monitor::Timed timed(lane_.observer, storage.in_memory() ? lane_.phase : Phase::read,
                               lane_.phase);
    storage.read(wanted, memory.get());
  }
  return std::make_unique<Buffer>(memory, bytes, true);
}

void TileRun::make_outputs(const Touch& touch, const Sinks& sinks) {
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
    result.region = touch.outputs[i];
    const std::size_t bytes = byte_size(output.spec.dtype, result.region.size);
    void* resident = nullptr;
    if (!sinks.empty() && sinks[i] && bytes > 0) {
      result.place = sinks[i]->address(result.region);
      resident = sinks[i]->buffer_on(station_.worker.accelerator(), result.region);
    }
    if (resident != nullptr) {
      result.buffer = std::make_unique<Buffer>(station_, resident, bytes);
      result.resident = true;
    } else if (result.place != nullptr && device->shares_memory != 0) {
      result.buffer = std::make_unique<Buffer>(borrowed(result.place), bytes, false);
      result.buffer->move_to(station_);
    } else {
      result.buffer = std::make_unique<Buffer>(station_, bytes);
    }
    if (output.combine == PLENOR_ADD) queue().clear(result.buffer->handle(), bytes);
    output_blocks_[i] = {result.buffer.get(), static_cast<std::int32_t>(output.spec.dtype),
                         abi::lend(result.region)};
  }
}

Outcome TileRun::collect(const Sinks& sinks) {
  queue().wait();
  Outcome outcome(results_.size());
  for (std::size_t i = 0; i < results_.size(); ++i) {
    Result& result = results_[i];
    if (!sinks[i]) continue;
    Part& part = outcome[i];
    part.region = result.region;
    part.rows = std::move(result.rows);
    part.in_place = result.resident || result.place != nullptr;
    if (result.buffer && !result.resident) {
      part.data = result.buffer->on_host(station_.budget, result.place);
      part.bytes = result.buffer->bytes;
    }
  }
  return outcome;
}

bool TileRun::next_chunk() {
  const int axis = node_.pass.chunk_axis;
  if (axis < 0) fail("the pass '", node_.label, "' has no chunk axis");
  const Index first = next_chunk_start_;
  report(static_cast<double>(first - region_.start[axis]) /
         static_cast<double>(region_.size[axis]));
  input_buffers_.clear();
  if (first == region_.end(axis)) return false;
  const Index aligned = first / node_.grain[axis] * node_.grain[axis];
  next_chunk_start_ = std::min(aligned + lane_.chunk_length, region_.end(axis));
  const Region part = region_.with(axis, first, next_chunk_start_);
  chunk = abi::lend(part);
  fetch_inputs(node_.touch(part, *device));
  return true;
}

void TileRun::append(std::size_t output, const Attributes& rows) {
  if (output >= results_.size() || results_[output].buffer) {
    fail("output ", output, " of the pass '", node_.label, "' is not an appended table");
  }
  results_[output].rows.append_rows(rows);
}

void TileRun::report(double fraction) {
  queue().wait();
  throw_if_stopped();
  if (progress_) progress_(fraction);
}

Buffer* TileRun::allocate(std::size_t bytes) { return &scratch_.emplace_back(station_, bytes); }

void TileRun::free(const plenor_buffer* buffer) {
  scratch_.remove_if([&](const Buffer& held) { return &held == buffer; });
}

void* TileRun::build(const char* source, const char* options) {
  return station_.worker.accelerator().build(source, options, lane_.observer);
}

void TileRun::tune(const std::string& name, const std::vector<Index>& choices, Index& value) const {
  const std::optional<Index> found = station_.worker.tuned_size(name);
  if (found && std::count(choices.begin(), choices.end(), *found) > 0) value = *found;
  if (lane_.observer.on_kernel_size) lane_.observer.on_kernel_size(name, value, choices);
}

void TileRun::launch(const plenor_launch& launch) {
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
  ++lane_.observer.launches;
  const double compiling = queue().launch(native);
  if (compiling > 0) lane_.observer.rebook(compiling, Phase::compute, Phase::build);
}

}  // namespace plenor
