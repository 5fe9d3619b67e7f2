#include "analyser/execute/runner.hpp"

#include "values/storages.hpp"

namespace plenor {
namespace {

/// A device that cannot do a thousandth of a tile is not short of memory, but broken.
constexpr int most_halvings = 10;

/// A sink that joins the pieces of a tile into `part`, as the output combines.
std::shared_ptr<Sink> gathering_sink(Part& part, const Node& node, std::size_t index,
                                     const Sink& destination, const MemoryBudget& budget) {
  const NodeOutput& output = node.outputs[index];
  if (output.combine == PLENOR_APPEND) return appending_sink(part.rows = output.columns);

  part.bytes = byte_size(output.spec.dtype, part.region.size);
  if (part.bytes > 0) part.data = borrowed(destination.address(part.region));
  part.in_place = part.data != nullptr;
  if (!part.in_place) {
    // The tile may have been chosen for a larger budget: an earlier run's, or another rank's.
    const std::size_t bytes = std::max<std::size_t>(part.bytes, 1);
    part.data =
        bytes > budget.limit() / 4 ? budget.allocate_uncounted(bytes) : budget.allocate(bytes);
  }
  const Holder holder{dense_storage(output.spec.dtype, part.region, part.data), output.spec.dtype,
                      part.region};
  if (output.combine == PLENOR_PLACE) return placing_sink(holder);
  if (output.combine == PLENOR_REDUCE) return reducing_sink(node, index, holder);
  std::memset(part.data.get(), 0, part.bytes);
  return adding_sink(holder);
}

}  // namespace

Runner::Runner(Scheduler& scheduler, Device& device)
    : scheduler_(scheduler),
      device_(&device),
      host_lane_(scheduler.context.devices.host(), scheduler.context.budget,
                 scheduler.context.threads, 1, scheduler.observer) {
  const auto& pieces = scheduler.tiling.pieces;
  if (const auto own = pieces.find(&device); own != pieces.end()) piece_ = own->second;
}

Outcome Runner::compute(const Region& tile, const Tile::Progress& progress) {
  while (true) {
    try {
      Outcome outcome = piece_ ? run_in_pieces(tile, progress)
                               : run(scheduler_.task, tile, scheduler_.tiling.tile, progress);
      note_accelerator();
      if (!warning_.empty()) scheduler_.observer.log(Level::warning, std::exchange(warning_, {}));
      return outcome;
    } catch (const Error& error) {
      lane_.reset();
      device_->pool().trim();
      const bool short_of_memory = error.status() == Status::out_of_memory;
      if (!short_of_memory && error.status() != Status::device_failed) throw;
      if (!(short_of_memory && use_smaller_pieces(tile, error)) && !use_another_device(error))
        throw;
    }
  }
}

Outcome Runner::run(const Task& task, const Region& region, const Shape& size,
                    const Tile::Progress& progress) {
  Context& context = scheduler_.context;
  if (!lane_ && !device_->is_host()) {
    const auto lanes = static_cast<int>(scheduler_.tiling.lanes.size());
    lane_.emplace(*device_, context.budget, context.threads,
                  divide_up(context.settings.threads, lanes), scheduler_.observer);
  }
  const int chunk_axis = task.chain.node->pass.chunk_axis;
  const Tile::Means means{lane_ ? *lane_ : host_lane_, host_lane_, scheduler_,
                          chunk_axis < 0 ? 0 : size[chunk_axis]};
  Tile tile(means, task.chain, region, progress);
  tile.map(task.sinks);
  return tile.collect(task.sinks);
}

Outcome Runner::run_in_pieces(const Region& tile, const Tile::Progress& progress) {
  const Task& task = scheduler_.task;
  const Node& node = *task.chain.node;
  Context& context = scheduler_.context;
  const Device& mapper = node.maps_on(device_->info()) ? *device_ : context.devices.host();
  const Footprint footprint = node.footprint(tile, mapper.info());

  Outcome outcome(task.sinks.size());
  Task inner{task.chain, {tile}, Sinks(task.sinks.size())};
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    if (!task.sinks[i]) continue;
    outcome[i].region = footprint.outputs[i];
    inner.sinks[i] = gathering_sink(outcome[i], node, i, *task.sinks[i], context.budget);
  }

  const Tiling pieces = tiling_within(*piece_, inner, *device_, context);
  for (Index number = 0; number < pieces.count(); ++number) {
    const Outcome piece = run(inner, pieces[number], pieces.tile, [&](double fraction) {
      progress((static_cast<double>(number) + fraction) / static_cast<double>(pieces.count()));
    });
    for (std::size_t i = 0; i < piece.size(); ++i) {
      if (inner.sinks[i]) piece[i].commit_to(*inner.sinks[i]);
    }
  }
  return outcome;
}

bool Runner::use_smaller_pieces(const Region& tile, const Error& error) {
  if (halvings_ == most_halvings) return false;
  const Task alone{scheduler_.task.chain, {tile}, Sinks(scheduler_.task.sinks.size())};
  const std::optional<Shape> smaller =
      leaner_tile(piece_.value_or(scheduler_.tiling.tile), alone, *device_, scheduler_.context);
  if (!smaller) return false;
  if (halvings_++ == 0) {
    warning_ =
        concat(device_->info().name, " ran out of memory in ", scheduler_.task.chain.node->label,
               ", so its tiles are done in pieces (", error.what(), ')');
  }
  piece_ = smaller;
  return true;
}

bool Runner::use_another_device(const Error& error) {
  if (device_->is_host()) return false;
  given_up_.push_back(device_);
  const std::string fault = concat(device_->info().name, " failed (", error.what(), ')');
  Device* other = scheduler_.context.placement.stand_in(scheduler_.task.chain, given_up_);
  if (other == nullptr) {
    // The fault may have been the queue's alone.
    warning_ = fault + ", and worked at the second try";
    return !std::exchange(retried_, true);
  }
  if (error.status() == Status::device_failed) device_->retire();
  scheduler_.observer.log(Level::warning, concat(fault, "; its tiles go to ", other->info().name));
  device_ = other;
  piece_.reset();
  halvings_ = 0;
  warning_.clear();
  return true;
}

void Runner::note_accelerator() {
  const Node& node = *scheduler_.task.chain.node;
  const bool has_kernels = node.pass.map_device != nullptr;
  if (!has_kernels && device_->is_host()) return;
  const bool handed_over = has_kernels && !node.maps_on(device_->info());
  scheduler_.note_use((handed_over ? scheduler_.context.devices.host() : *device_).accelerator());
}

}  // namespace plenor
