// Where `plenor replay` sends its frames: a pipe, a ring in shared memory, or a folder.
#pragma once

#include <chrono>
#include <memory>

#include "session.hpp"

namespace plenor::cli {

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Outlet {
 public:
  virtual ~Outlet() = default;
  /// False if the reader has gone.
  virtual bool send(const std::byte* frames, Index count) = 0;
  /// Tells the reader that no more will come.
  virtual void end() {}

  Index dropped = 0;
};

/// `target` is "-", shm:NAME or a folder, and `settings` are the checked replay_parameters().
std::unique_ptr<Outlet> open_outlet(const std::string& target, const Spec& frame,
                                    const Attributes& settings, Session& session);

}  // namespace plenor::cli
