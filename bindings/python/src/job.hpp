// Work that runs without the GIL, and still hears Ctrl-C.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "convert.hpp"
#include "plenor/acc/observer.hpp"
#include "plenor/acc/registry.hpp"

namespace plenor::python {

/// What all the jobs of a process share.
struct Runtime {
  Registry registry;
  int jobs = 0;  ///< guarded by the GIL
  /// The thread that is ending the interpreter. The jobs of any other are then cancelled.
  std::atomic<std::thread::id> closer{};

  /// Cancels the jobs of daemon threads, and waits until nothing runs that an exit would crash.
  void close();
};

/// Python ends its hold on the file by dropping the pointer, whatever still refers to this.
struct OpenCheckpoint {
  std::shared_ptr<Checkpoint> file;
};

/// One trip out of the interpreter. Python is only ever called on the thread that made the job.
class Job {
 public:
  /// A second thread costs a small call several times its work, so only a job that may be long, or
  /// that has a listener, gets one. A brief job polls for signals between its own steps.
  enum class Length { brief, unknown };

  /// `listener` is None, or has `progress(stage, fraction)`, `preview(output, value)` and an
  /// OpenCheckpoint `checkpoint`, each of which may be None.
  explicit Job(Runtime& runtime, nb::handle listener = nb::none());
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { --runtime_.jobs; }

  /// Call it with the GIL. What a signal handler or the listener raises cancels the work, and is
  /// raised here.
  void run(Length length, const std::function<void(Observer&)>& work);

 private:
  using Clock = std::chrono::steady_clock;

  /// What the work has said since Python last heard. Only the latest progress and previews count.
  struct News {
    std::vector<std::pair<Level, std::string>> messages;
    std::optional<std::pair<std::string, std::optional<double>>> progress;
    std::map<std::string, Value> previews;
  };

  void listen(nb::handle listener);
  bool is_left_behind() const;
  void poll();
  void tell_python();

  Runtime& runtime_;
  const std::thread::id caller_ = std::this_thread::get_id();
  Observer observer_;
  nb::object on_progress_;
  nb::object on_preview_;
  Clock::time_point next_poll_;
  std::exception_ptr raised_;
  std::mutex mutex_;
  News news_;
};

}  // namespace plenor::python
