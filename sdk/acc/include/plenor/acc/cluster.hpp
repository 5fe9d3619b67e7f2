// The processes that a launcher such as mpirun has started for one job.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "plenor/abi/cluster.h"
#include "plenor/abi/error.hpp"

namespace plenor {

class Observer;
class Peers;
struct Context;

/// Every rank gives it to one Analyser, through Settings, and makes the same calls in the same
/// order, one job at a time. Each then gets the same results, and rank 0 alone writes the files.
/// After a failure on any rank, the job can only be ended.
class Cluster {
 public:
  /// How many processes a launcher says that it has started; 1 without one.
  static int launched();

  /// Loads cluster/NAME from the plugin folders and waits for the other ranks. Once in a process.
  /// Throws Error if the plugin is missing, or finds other ranks than the launcher started.
  explicit Cluster(const std::string& name = "mpi");
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  const plenor_membership& membership() const { return membership_; }
  int rank() const { return membership_.rank; }
  /// 1 once dissolved.
  int ranks() const { return dissolved_ ? 1 : membership_.ranks; }

  /// On every rank, when all went well. Throws Error if the others expect more work.
  void leave();
  /// From now on this rank works alone, as rank 0 does to save what it has after Ctrl-C.
  void dissolve() { dissolved_ = true; }
  /// Hands a failure to rank 0, and gives it a few seconds to report it and end the job.
  void report(const Error& failure) const;
  /// Ends every rank.
  [[noreturn]] void abort(int exit_status) const;

  // For the Analyser. Each throws Error if `stop` returns true or a rank has failed.

  static std::unique_ptr<Peers> peers(Context& context, Observer& observer);

  using Stop = std::function<bool()>;
  void send(int to, int channel, const void* data, std::size_t bytes, const Stop& stop) const;
  void receive(int from, int channel, void* data, std::size_t bytes, const Stop& stop) const;
  void broadcast(void* data, std::size_t bytes, const Stop& stop) const;
  /// Gives every rank the `text` of rank 0. Throws Error where the `topic` is another.
  std::string announce(std::int64_t topic, const std::string& text, const Stop& stop) const;

 private:
  const plenor_cluster* functions_ = nullptr;
  plenor_membership membership_{sizeof(plenor_membership), 0, 1, 0, 1};
  std::atomic<bool> dissolved_ = false;
};

}  // namespace plenor
