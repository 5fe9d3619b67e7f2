// Running an operation or a pipeline to its end, on the caller's thread or on one of its own.
//
//     Run run(analyser, {Call{"improc.gaussian", {{"image", image}}}, {{"", target}}});
//     while (!run.wait_for(100ms)) show(run.progress());
//     run.results();  // throws if it failed
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <variant>

#include "plenor/acc/pipeline.hpp"

namespace plenor {

/// Values by name: an operation's outputs, or what a pipeline hands back.
using Results = std::vector<Pipeline::Result>;

struct PipelineCall {
  Pipeline pipeline;
  Pipeline::Bindings bindings{};
};

/// Where a result goes, in place of new memory.
struct Delivery {
  std::string output;  ///< "" means the first
  /// A file; or the host's own array, from Value::wrap, of the result's type and shape. The array
  /// must not overlap an input. After a failure or a cancel it may be partly written.
  std::variant<Value, std::string> to;
  std::string inside{};  ///< see Destination
  Attributes options{};  ///< of this file's format; the request's win
};

struct Request {
  /// A call whose `outputs` are empty makes those that the deliveries name. Results are values
  /// that were planned or opened earlier, and are now to be computed.
  std::variant<Call, PipelineCall, Results> work;
  std::vector<Delivery> deliveries{};
  Attributes format_options{};  ///< for deliveries to files
  /// A file from which the same request resumes after a cancel or a kill. It goes on success.
  std::string checkpoint{};
};

/// The results, mostly still pending, whose specs tell the host what memory to provide. It
/// delivers nothing, but a pipeline writes its own files. Throws Error.
Results plan(const Analyser& analyser, const Request& request, Observer& observer);

/// Blocks. A result is then the array that it was delivered to, the value that was saved (which
/// may be pending), or else dense in new memory. Throws Error.
Results compute(const Analyser& analyser, const Request& request, Observer& observer);

struct Progress {
  std::string stage;  ///< a job has one or more, each of which runs from 0 to 1
  double fraction = 0;
};

/// Each is optional, is called on one of the run's threads, and must not throw or wait for the run.
struct Listener {
  std::function<void(const Progress&)> on_progress{};
  std::function<void(Level, const std::string& message)> on_message{};
  /// Run::preview now has a newer value of this output.
  std::function<void(const std::string& output)> on_preview{};
  /// The last call, made once. The error is null if all went well.
  std::function<void(const Error* error)> on_done{};
};

/// `compute` on a thread of its own. Any number may share an Analyser, which must outlive them, as
/// must wrapped memory that has no owner. All members are thread-safe, apart from stop and moving.
class Run {
 public:
  /// Starts at once. Every failure, a wrong call included, comes from results().
  Run(const Analyser& analyser, Request request, Listener listener = {});
  Run(Run&& other) noexcept = default;
  Run& operator=(Run&& other) noexcept;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { stop(); }

  /// Cancels and waits, so that neither the host's memory nor the listener is used afterwards.
  /// From a listener, only on_done may stop or destroy its own run.
  void stop();

  /// Returns at once. The run ends soon after with Status::cancelled, unless it was nearly done.
  void cancel() noexcept;
  void wait() const;
  /// Whether it has ended by then.
  bool wait_for(std::chrono::duration<double> limit) const;
  bool done() const { return wait_for({}); }

  Progress progress() const;
  /// The latest early version of an output ("" for any), which is computed on this thread if need
  /// be. After a cancel it is the partial result. Nothing if the operation has published none.
  std::optional<Value> preview(const std::string& output = {}) const;
  /// Waits. Throws the run's Error.
  const Results& results() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace plenor
