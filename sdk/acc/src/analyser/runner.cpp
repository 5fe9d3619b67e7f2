#include "analyser/runner.hpp"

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

Runner::Runner(Shift& shift, Worker& worker)
    : shift_(shift),
      worker_(&worker),
      host_queue_(shift.workshop.crew.host().accelerator().open_queue()) {}

Runner::~Runner() {
  if (queue_) worker_->give_back(std::move(queue_));
}

Outcome Runner::compute(const Region& tile, const TileRun::Progress& progress) {
  while (true) {
    try {
      Outcome outcome = piece_ ? run_in_pieces(tile, progress)
                               : run(shift_.task, tile, shift_.tiling.tile, progress);
      note_accelerator();
      if (!warning_.empty()) shift_.observer.log(Level::warning, std::exchange(warning_, {}));
      return outcome;
    } catch (const Error& error) {
      queue_.reset();
      const bool short_of_memory = error.status() == Status::out_of_memory;
      if (!short_of_memory && error.status() != Status::device_failed) throw;
      if (!(short_of_memory && use_smaller_pieces(tile, error)) && !use_another_worker(error))
        throw;
    }
  }
}

Outcome Runner::run(const Task& task, const Region& region, const Shape& size,
                    const TileRun::Progress& progress) {
  if (!queue_ && !worker_->is_host()) {
    worker_->accelerator().start(shift_.observer);
    queue_ = worker_->borrow_queue();
  }
  const MemoryBudget& budget = shift_.workshop.budget;
  const int chunk_axis = task.step.node->pass.chunk_axis;
  const Lane lane{{*worker_, queue_ ? *queue_ : *host_queue_, budget},
                  {shift_.workshop.crew.host(), *host_queue_, budget},
                  shift_.observer,
                  shift_.abandoned,
                  shift_.phase(),
                  chunk_axis < 0 ? 0 : size[chunk_axis]};
  TileRun tile(lane, task.step, region, progress);
  tile.map(task.sinks);
  return tile.collect(task.sinks);
}

Outcome Runner::run_in_pieces(const Region& tile, const TileRun::Progress& progress) {
  const Task& task = shift_.task;
  const Node& node = *task.step.node;
  Workshop& workshop = shift_.workshop;
  const Worker& mapper = node.maps_on(worker_->device()) ? *worker_ : workshop.crew.host();
  const Touch touch = node.touch(tile, mapper.device());

  Outcome outcome(task.sinks.size());
  Task inner{task.step, {tile}, Sinks(task.sinks.size())};
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    if (!task.sinks[i]) continue;
    outcome[i].region = touch.outputs[i];
    inner.sinks[i] = gathering_sink(outcome[i], node, i, *task.sinks[i], workshop.budget);
  }

  const Tiling pieces = tiling_within(*piece_, inner, *worker_, workshop);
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
  const Task alone{shift_.task.step, {tile}, Sinks(shift_.task.sinks.size())};
  const std::optional<Shape> smaller =
      leaner_tile(piece_.value_or(shift_.tiling.tile), alone, *worker_, shift_.workshop);
  if (!smaller) return false;
  if (halvings_++ == 0) {
    warning_ =
        concat(worker_->device().name, " ran out of memory in ", shift_.task.step.node->label,
               ", so its tiles are done in pieces (", error.what(), ')');
  }
  piece_ = smaller;
  return true;
}

bool Runner::use_another_worker(const Error& error) {
  if (worker_->is_host()) return false;
  Crew& crew = shift_.workshop.crew;
  given_up_.push_back(worker_);
  if (shift_.task.step.needs_device()) given_up_.push_back(&crew.host());
  const std::string fault = concat(worker_->device().name, " failed (", error.what(), ')');
  Worker* other = crew.stand_in(given_up_);
  if (other == nullptr) {
    // The fault may have been the queue's alone.
    warning_ = fault + ", and worked at the second try";
    return !std::exchange(retried_, true);
  }
  if (error.status() == Status::device_failed) worker_->retire();
  shift_.observer.log(Level::warning, concat(fault, "; its tiles go to ", other->device().name));
  worker_ = other;
  piece_.reset();
  halvings_ = 0;
  warning_.clear();
  return true;
}

void Runner::note_accelerator() {
  const Node& node = *shift_.task.step.node;
  const bool has_kernels = node.pass.map_device != nullptr;
  if (!has_kernels && worker_->is_host()) return;
  const bool handed_over = has_kernels && !node.maps_on(worker_->device());
  const std::lock_guard lock(shift_.mutex);
  shift_.observer.accelerators.insert(
      &(handed_over ? shift_.workshop.crew.host() : *worker_).accelerator());
}

}  // namespace plenor
