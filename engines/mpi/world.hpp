// This process's place in MPI's world, for many threads at once.
#pragma once

#include <mpi.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "plenor/abi/cluster.h"
#include "plenor/abi/error.hpp"

namespace plenor::mpi {

/// MPI's own waits spin, which would take a core from the tiles, and cannot be broken off. So
/// transfers only start there; one thread tests them all between sleeps, and wakes who waits.
class World {
 public:
  void join(plenor_membership& membership);

  /// `start` begins a transfer of so many bytes, and returns MPI's status.
  void transfer(const std::function<int(MPI_Request*)>& start, std::size_t bytes,
                const plenor_patience& timeout);
  void raise_alarm(plenor_status status, const std::string& message);
  void leave(const plenor_patience& timeout);
  void abort(int exit_status);

 private:
  struct Waiter {
    std::size_t bytes;
    bool done = false;
    std::condition_variable woken{};
  };

  void pump();
  bool test_transfers();
  void listen_for_alarm();
  void break_down(const Error& reason);

  /// Around every call of MPI.
  std::mutex mutex_;
  std::condition_variable started_;
  std::vector<MPI_Request> requests_;
  std::vector<Waiter*> waiters_;
  /// Once set, no transfer moves any more, since its memory may be gone.
  std::optional<Error> failure_;
  bool leaving_ = false;
  std::chrono::steady_clock::time_point last_activity_;
  std::thread pump_;
};

}  // namespace plenor::mpi
