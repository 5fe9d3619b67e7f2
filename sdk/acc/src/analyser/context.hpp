// What all the jobs of one Analyser share.
#pragma once

#include "analyser/tiling/placement.hpp"
#include "devices/threads.hpp"
#include "plenor/acc/cluster.hpp"
#include "plenor/core/memory.hpp"

namespace plenor {

struct Context : std::enable_shared_from_this<Context> {
  Context(const Registry& loaded, const Settings& given);

  const Registry& registry;
  const plenor_host& host_table;
  const Settings settings;  ///< with the zeros replaced
  const MemoryBudget budget;
  const Files files;
  DeviceChoice devices;
  Placement placement{devices, settings};
  Threads threads;
  /// How many were added so far, on a cluster.
  Index passes = 0;

  int ranks() const { return settings.cluster ? settings.cluster->ranks() : 1; }
  /// Whether this is a rank that only computes tiles for the first.
  bool follows() const { return settings.cluster && settings.cluster->rank() > 0; }

  /// The working memory that is free for tiles and results.
  std::size_t room() const {
    return budget.available() - std::min(budget.available(), files.cache_bytes());
  }
};

}  // namespace plenor
