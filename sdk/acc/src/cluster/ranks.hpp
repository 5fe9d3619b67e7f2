// Spreading tasks over a cluster.
//
// Every rank runs the same plans, and so meets the same tasks in the same order. Rank 0 announces
// each task's tiles, hands them to its own lanes and to those of the others as they come free, and
// commits the outcomes. It then sends what the sinks hold to all, so that the plans go on alike.
#pragma once

#include "analyser/context.hpp"

namespace plenor {

/// What an announcement is about, where that is no task.
namespace topic {
enum : std::int64_t { end, call, choice, file };
}

/// The `text` of rank 0, on every rank. Without a cluster it is `text`.
std::string agreed(std::int64_t topic, const std::string& text, Context& context,
                   Observer& observer);

/// Whether `holds` is true on every rank. Each waits here for all the others.
bool holds_on_all_ranks(bool holds, Context& context, Observer& observer);

}  // namespace plenor
