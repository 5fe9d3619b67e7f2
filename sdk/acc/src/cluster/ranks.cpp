#include "cluster/ranks.hpp"

#include "analyser/committer.hpp"
#include "analyser/dispatcher.hpp"
#include "analyser/runner.hpp"

namespace plenor {
namespace {

enum Verdict : std::int64_t { does_not_fit, kept_by_the_first, spread };
constexpr std::int64_t no_tile = -1;

Cluster::Stop when_cancelled(Observer& observer) {
  return [&observer] { return observer.cancelled(); };
}

/// A two-way line between one lane of a rank and the thread that serves it on rank 0.
struct Line {
  Line(Shift& shift, int rank, int lane)
      : stop([&shift] { return shift.abandoned || shift.observer.cancelled(); }),
        put([=, &shift](const void* data, std::size_t bytes) {
          shift.workshop.settings.cluster->send(rank, lane, data, bytes, stop);
        }),
        get([=, &shift](void* data, std::size_t bytes) {
          shift.workshop.settings.cluster->receive(rank, lane, data, bytes, stop);
        }) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() = default;

  Cluster::Stop stop;
  Put put;
  Get get;
};

/// A lane names its outcome's size and waits to be asked for it, so rank 0 holds only what fits.
void serve_lane(int rank, int lane, Dispatcher::Taker& taker, std::optional<Index> reserved,
                Shift& shift, Dispatcher& dispatcher, Committer& committer) {
  const Line line(shift, rank, lane);
  for (auto number = reserved ? reserved : dispatcher.take(taker); number;
       number = dispatcher.take(taker)) {
    put_number(line.put, *number);
    const auto bytes = static_cast<std::size_t>(get_number(line.get));
    if (!committer.admit(*number, bytes)) return;
    put_number(line.put, *number);
    committer.hand_in(
        *number, get_outcome(line.get, shift.task, shift.workshop.budget, Sums::included), bytes);
    dispatcher.advance(static_cast<double>(shift.tiling[*number].volume()));
    const std::lock_guard lock(shift.mutex);
    ++shift.observer.tiles_by_rank[rank];
  }
  if (!shift.abandoned) put_number(line.put, no_tile);
}

void work_lane(Shift& shift, int lane) {
  const Line line(shift, 0, lane);
  Runner runner(shift, *shift.tiling.lanes[lane]);
  for (Index number = get_number(line.get); number != no_tile; number = get_number(line.get)) {
    const Outcome outcome = runner.compute(shift.tiling[number], [](double /*fraction*/) {});
    put_number(line.put, static_cast<std::int64_t>(bytes_of(outcome)));
    get_number(line.get);
    put_outcome(line.put, shift.task, outcome, Sums::included);
  }
}

void take_tiles(const Task& task, const Shape& tile, const std::vector<Worker*>& workers,
                Workshop& workshop, Observer& observer) {
  // The outcomes go to rank 0, so no tile writes into this rank's own sinks.
  Task sent = task;
  for (std::shared_ptr<Sink>& sink : sent.sinks) {
    if (sink) sink = absent_file_sink(sink->block());
  }
  const Tiling tiling = adopt_tiling(tile, sent, workers, workshop);
  const auto lanes = static_cast<int>(tiling.lanes.size());
  Shift shift(sent, tiling, workshop, observer);
  shift.run([&] {
    put_number(Line(shift, 0, 0).put, lanes);
    for (int lane = 1; lane < lanes; ++lane) {
      shift.start(shift.phase(), [&shift, lane] { work_lane(shift, lane); });
    }
    work_lane(shift, 0);
  });
}

}  // namespace

std::string agreed(std::int64_t topic, const std::string& text, Workshop& workshop,
                   Observer& observer) {
  if (workshop.ranks() == 1) return text;
  return workshop.settings.cluster->announce(topic, text, when_cancelled(observer));
}

bool holds_on_all_ranks(bool holds, Workshop& workshop, Observer& observer) {
  const Cluster& cluster = *workshop.settings.cluster;
  const Cluster::Stop stop = when_cancelled(observer);
  char answer = holds ? 1 : 0;
  if (workshop.follows()) cluster.send(0, 0, &answer, 1, stop);
  for (int rank = 1; !workshop.follows() && rank < workshop.ranks(); ++rank) {
    cluster.receive(rank, 0, &answer, 1, stop);
    holds = holds && answer != 0;
  }
  return !agreed(topic::choice, holds ? "holds" : "", workshop, observer).empty();
}

std::shared_ptr<Sink> agreed_sink(const std::shared_ptr<Sink>& file, Workshop& workshop,
                                  Observer& observer) {
  std::string block;
  if (file) put_shape(appending_to(block), file->block());
  block = agreed(topic::file, block, workshop, observer);
  return file ? file : absent_file_sink(get_shape(taking_from(block)));
}

bool announce_task(const Task& task, const Tiling& tiling, Index first, Workshop& workshop,
                   Observer& observer) {
  const Verdict verdict = tiling.shortfall             ? does_not_fit
                          : tiling.count() - first > 1 ? spread
                                                       : kept_by_the_first;
  std::string text;
  put_number(appending_to(text), verdict);
  put_shape(appending_to(text), tiling.tile);
  agreed(task.signature(), text, workshop, observer);
  observer.tiles_by_rank.resize(static_cast<std::size_t>(workshop.ranks()));
  return verdict == spread;
}

void employ_ranks(Shift& shift, Dispatcher& dispatcher, Committer& committer) {
  for (int rank = 1; rank < shift.workshop.ranks(); ++rank) {
    // Set aside now, or the lanes that answer first would take all of a few long tiles.
    Dispatcher::Taker& first = dispatcher.enlist();
    const std::optional<Index> reserved =
        dispatcher.left() > 1 ? dispatcher.take(first) : std::nullopt;
    shift.start(shift.phase(), [&, rank, reserved] {
      const auto lanes = static_cast<int>(get_number(Line(shift, rank, 0).get));
      for (int lane = 1; lane < lanes; ++lane) {
        shift.start(shift.phase(), [&, rank, lane] {
          serve_lane(rank, lane, dispatcher.enlist(), std::nullopt, shift, dispatcher, committer);
        });
      }
      serve_lane(rank, 0, first, reserved, shift, dispatcher, committer);
    });
  }
}

void share_results(const Task& task, Workshop& workshop, Observer& observer) {
  const Cluster& cluster = *workshop.settings.cluster;
  const Cluster::Stop stop = when_cancelled(observer);
  for (const auto& sink : task.sinks) {
    if (!sink) continue;
    if (workshop.follows()) {
      sink->restore([&](void* data, std::size_t bytes) { cluster.broadcast(data, bytes, stop); });
    } else {
      sink->save([&](const void* data, std::size_t bytes) {
        cluster.broadcast(const_cast<void*>(data), bytes, stop);
      });
    }
  }
}

bool follow_task(const Task& task, const std::vector<Worker*>& workers, Workshop& workshop,
                 Observer& observer) {
  const std::string text = agreed(task.signature(), {}, workshop, observer);
  const Get get = taking_from(text);
  const std::int64_t verdict = get_number(get);
  if (verdict == does_not_fit) return false;
  if (verdict == spread) take_tiles(task, get_shape(get), workers, workshop, observer);
  share_results(task, workshop, observer);
  return true;
}

}  // namespace plenor
