#include "cluster/ranks.hpp"

#include "analyser/execute/attachments.hpp"
#include "analyser/execute/runner.hpp"
#include "jobs/facts.hpp"

namespace plenor {
namespace {

enum Verdict : std::int64_t { does_not_fit, kept_by_the_first, spread };
constexpr std::int64_t no_tile = -1;

Cluster::Stop when_cancelled(Observer& observer) {
  return [&observer] { return observer.cancelled(); };
}

/// A two-way line between one lane of a rank and the thread that serves it on rank 0.
struct Line {
  Line(Scheduler& scheduler, int rank, int lane)
      : stop([&scheduler] { return scheduler.abandoned() || scheduler.observer.cancelled(); }),
        put([=, &scheduler](const void* data, std::size_t bytes) {
          scheduler.context.settings.cluster->send(rank, lane, data, bytes, stop);
        }),
        get([=, &scheduler](void* data, std::size_t bytes) {
          scheduler.context.settings.cluster->receive(rank, lane, data, bytes, stop);
        }) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() = default;

  Cluster::Stop stop;
  Put put;
  Get get;
};

/// A lane names its outcome's size and waits to be asked for it, so rank 0 holds only what fits.
/// `lane` is its number on its own rank, and `local` the scheduler's.
void serve_lane(int rank, int lane, std::size_t local, std::optional<Index> reserved,
                Scheduler& scheduler) {
  const Line line(scheduler, rank, lane);
  for (auto number = reserved ? reserved : scheduler.take(local); number;
       number = scheduler.take(local)) {
    put_number(line.put, *number);
    const auto bytes = static_cast<std::size_t>(get_number(line.get));
    if (!scheduler.admit(*number, bytes)) return;
    put_number(line.put, *number);
    scheduler.hand_in(
        *number, get_outcome(line.get, scheduler.task, scheduler.context.budget, Sums::included),
        bytes);
    scheduler.advance(static_cast<double>(scheduler.tiling[*number].volume()));
    scheduler.note_tile_of(rank);
  }
  if (!scheduler.abandoned()) put_number(line.put, no_tile);
}

void work_lane(Scheduler& scheduler, int lane) {
  const Line line(scheduler, 0, lane);
  Runner runner(scheduler, *scheduler.tiling.lanes[lane]);
  for (Index number = get_number(line.get); number != no_tile; number = get_number(line.get)) {
    const Outcome outcome = runner.compute(scheduler.tiling[number], [](double /*fraction*/) {});
    put_number(line.put, static_cast<std::int64_t>(bytes_of(outcome)));
    get_number(line.get);
    put_outcome(line.put, scheduler.task, outcome, Sums::included);
  }
}

void take_tiles(const Task& task, const Shape& tile, const std::vector<Device*>& devices,
                Context& context, Observer& observer) {
  // The outcomes go to rank 0, so no tile writes into this rank's own sinks.
  Task sent = task;
  for (std::shared_ptr<Sink>& sink : sent.sinks) {
    if (sink) sink = absent_file_sink(sink->block());
  }
  const Tiling tiling = adopt_tiling(tile, sent, devices, context);
  const auto lanes = static_cast<int>(tiling.lanes.size());
  Scheduler scheduler(sent, tiling, context, observer);
  scheduler.run([&] {
    put_number(Line(scheduler, 0, 0).put, lanes);
    for (int lane = 1; lane < lanes; ++lane) {
      scheduler.start([&scheduler, lane] { work_lane(scheduler, lane); });
    }
    work_lane(scheduler, 0);
  });
}

/// No rank goes on until all have found their facts to be those of rank 0.
void require_as_rank_0(const Facts& facts, Context& context, Observer& observer) {
  const Facts first = unpacked_facts(agreed(topic::call, packed(facts), context, observer));
  if (const std::string other = difference(facts, first); !other.empty()) {
    refuse("its job is not that of rank 0: ", other, ". Every rank must see the same files, and ",
           "separate jobs need --cluster off");
  }
  holds_on_all_ranks(true, context, observer);
}

/// Hundreds of ranks should not each read a large input that they are seen to share.
std::string identity_among_ranks(const Value& input, Context& context, Observer& observer) {
  constexpr std::size_t quickly_read = std::size_t{256} << 20U;
  if (input.spec().kind == Kind::array && input.spec().bytes() > quickly_read) {
    std::string stamp = stamp_of(input);
    const bool same = agreed(topic::call, stamp, context, observer) == stamp && !stamp.empty();
    if (holds_on_all_ranks(same, context, observer)) return stamp;
  }
  return checksum_of(input, observer);
}

class Ranks : public Peers {
 public:
  Ranks(Context& context, Observer& observer) : context_(context), observer_(observer) {}

  void compare(const Call& call) override {
    const OperationEntry& operation = context_.registry.operation(call.operation);
    // The inputs' sizes decide how they are compared, so those must agree first.
    const Identify nothing = [](const Value& /*input*/) { return ""; };
    const Identify content = [&](const Value& input) {
      return identity_among_ranks(input, context_, observer_);
    };
    require_as_rank_0(facts_of(call, operation, nothing), context_, observer_);
    require_as_rank_0(facts_of(call, operation, content), context_, observer_);
  }

  bool agree(bool choice) override {
    return !agreed(topic::choice, choice ? "yes" : "", context_, observer_).empty();
  }

  std::shared_ptr<Sink> agree(const std::shared_ptr<Sink>& file) override {
    std::string block;
    if (file) put_shape(appending_to(block), file->block());
    block = agreed(topic::file, block, context_, observer_);
    return file ? file : absent_file_sink(get_shape(taking_from(block)));
  }

  bool announce(const Task& task, const Tiling& tiling, Index first) override {
    const Verdict verdict = tiling.shortfall             ? does_not_fit
                            : tiling.count() - first > 1 ? spread
                                                         : kept_by_the_first;
    std::string text;
    put_number(appending_to(text), verdict);
    put_shape(appending_to(text), tiling.tile);
    agreed(task.signature(), text, context_, observer_);
    observer_.tiles_by_rank.resize(static_cast<std::size_t>(context_.ranks()));
    return verdict == spread;
  }

  void serve(Scheduler& scheduler) override {
    for (int rank = 1; rank < scheduler.context.ranks(); ++rank) {
      // Set aside now, or the lanes that answer first would take all of a few long tiles.
      const std::size_t first = scheduler.add_lane();
      const std::optional<Index> reserved =
          scheduler.tiles_left() > 1 ? scheduler.take(first) : std::nullopt;
      scheduler.start([&, rank, first, reserved] {
        const auto lanes = static_cast<int>(get_number(Line(scheduler, rank, 0).get));
        for (int lane = 1; lane < lanes; ++lane) {
          scheduler.start([&, rank, lane] {
            serve_lane(rank, lane, scheduler.add_lane(), std::nullopt, scheduler);
          });
        }
        serve_lane(rank, 0, first, reserved, scheduler);
      });
    }
  }

  void share_results(const Task& task) override {
    const Cluster& cluster = *context_.settings.cluster;
    const Cluster::Stop stop = when_cancelled(observer_);
    for (const auto& sink : task.sinks) {
      if (!sink) continue;
      if (context_.follows()) {
        sink->restore([&](void* data, std::size_t bytes) { cluster.broadcast(data, bytes, stop); });
      } else {
        sink->save([&](const void* data, std::size_t bytes) {
          cluster.broadcast(const_cast<void*>(data), bytes, stop);
        });
      }
    }
  }

  bool follow(const Task& task, const std::vector<Device*>& devices) override {
    const std::string text = agreed(task.signature(), {}, context_, observer_);
    const Get get = taking_from(text);
    const std::int64_t verdict = get_number(get);
    if (verdict == does_not_fit) return false;
    if (verdict == spread) take_tiles(task, get_shape(get), devices, context_, observer_);
    share_results(task);
    return true;
  }

 private:
  Context& context_;
  Observer& observer_;
};

}  // namespace

std::string agreed(std::int64_t topic, const std::string& text, Context& context,
                   Observer& observer) {
  if (context.ranks() == 1) return text;
  return context.settings.cluster->announce(topic, text, when_cancelled(observer));
}

bool holds_on_all_ranks(bool holds, Context& context, Observer& observer) {
  const Cluster& cluster = *context.settings.cluster;
  const Cluster::Stop stop = when_cancelled(observer);
  char answer = holds ? 1 : 0;
  if (context.follows()) cluster.send(0, 0, &answer, 1, stop);
  for (int rank = 1; !context.follows() && rank < context.ranks(); ++rank) {
    cluster.receive(rank, 0, &answer, 1, stop);
    holds = holds && answer != 0;
  }
  return !agreed(topic::choice, holds ? "holds" : "", context, observer).empty();
}

std::unique_ptr<Peers> Cluster::peers(Context& context, Observer& observer) {
  return std::make_unique<Ranks>(context, observer);
}

}  // namespace plenor
