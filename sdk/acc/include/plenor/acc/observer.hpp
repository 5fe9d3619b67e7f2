// The caller's window on a job.
#pragma once

#include <set>

#include "plenor/acc/accelerator.hpp"
#include "plenor/acc/value.hpp"
#include "plenor/core/monitor.hpp"

namespace plenor {

class Checkpoint;
class Profile;

/// A Monitor that also sees early results. One job at a time.
class Observer : public Monitor {
 public:
  /// An output that a plan published early, which may be pending. On any of the job's threads.
  std::function<void(const std::string& output, const Value&)> on_preview;
  /// A copy of a sum over tiles so far, a few times a second. On any of the job's threads.
  std::function<void(const Value&)> on_partial_sum;

  /// After each pass that has kernels: the name under which it is tuned, its work, and its time.
  std::function<void(const std::string& pass, double work, double seconds)> on_pass;
  /// From any thread: a kernel has got this size, and could take any of the choices.
  std::function<void(const std::string& name, Index size, const std::vector<Index>& choices)>
      on_kernel_size;

  /// Lets the job resume after it was killed. On a cluster, only rank 0 has one.
  std::shared_ptr<Checkpoint> checkpoint;

  /// Optional: records what the devices do. See profile.hpp.
  std::shared_ptr<Profile> profile;

  /// Those that ran a pass which has kernels. Read it once the job has ended.
  std::set<const Accelerator*> accelerators;
  /// On rank 0 of a cluster: how many tiles each rank computed.
  std::vector<Index> tiles_by_rank;
  /// How many kernels were launched.
  std::atomic<Index> launches = 0;
  /// Set while a plan reports its own progress, which hides that of its passes.
  bool plan_reports = false;
};

}  // namespace plenor
