// Spreading tasks over a cluster.
//
// Every rank runs the same plans, and so meets the same tasks in the same order. Rank 0 announces
// each task's tiles, hands them to its own lanes and to those of the others as they come free, and
// commits the outcomes. It then sends what the sinks hold to all, so that the plans go on alike.
#pragma once

#include "analyser/tiling.hpp"

namespace plenor {

class Committer;
class Dispatcher;
class Shift;

/// What an announcement is about, where that is no task.
namespace topic {
enum : std::int64_t { end, call, choice, file };
}

/// The `text` of rank 0, on every rank. Without a cluster it is `text`.
std::string agreed(std::int64_t topic, const std::string& text, Workshop& workshop,
                   Observer& observer);

/// Whether `holds` is true on every rank. Each waits here for all the others.
bool holds_on_all_ranks(bool holds, Workshop& workshop, Observer& observer);

/// Rank 0's sink of a file there, and on the others a stand-in that asks for the same order.
std::shared_ptr<Sink> agreed_sink(const std::shared_ptr<Sink>& file, Workshop& workshop,
                                  Observer& observer);

/// On rank 0. Whether the others are to take tiles; the tiles before `first` are done.
bool announce_task(const Task& task, const Tiling& tiling, Index first, Workshop& workshop,
                   Observer& observer);

/// On rank 0, inside Shift::run: starts a thread to serve each lane of the other ranks.
void employ_ranks(Shift& shift, Dispatcher& dispatcher, Committer& committer);

/// On every rank, once the task is done.
void share_results(const Task& task, Workshop& workshop, Observer& observer);

/// The whole of a task on the other ranks. False if rank 0 found no tile that fits.
bool follow_task(const Task& task, const std::vector<Worker*>& workers, Workshop& workshop,
                 Observer& observer);

}  // namespace plenor
