// The outputs that a plan publishes early: kept for a partial result, and written as they come.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "plenor/acc/calls.hpp"
#include "session.hpp"

namespace plenor::cli {

/// Takes the session's previews for as long as it lives. With --refresh, a thread of its own writes
/// the newest to the targets, so a slow disk skips some and never holds the job up.
class Previews {
 public:
  Previews(Session& session, std::vector<Target> targets);
  Previews(const Previews&) = delete;
  Previews& operator=(const Previews&) = delete;
  ~Previews();

  /// Waits for a write that is under way.
  void stop_refreshing();
  /// Writes the last previews beside the targets, as OUT.partial.EXT.
  void save_partial();

 private:
  void take(const std::string& output, const Value& value);
  void refresh(std::chrono::duration<double> pause);
  /// The files that have a preview.
  std::vector<Destination> destinations() const;

  Session& session_;
  std::vector<Target> targets_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Value> latest_;
  bool fresh_ = false;
  bool stopping_ = false;
  std::thread writer_;
};

}  // namespace plenor::cli
