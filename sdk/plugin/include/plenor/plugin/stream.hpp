// How a plan takes the frames of an input of Kind::stream. The host captures them into a bounded
// queue on a thread of its own, while the plan waits for some, works on them and publishes.
#pragma once

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "plenor/plugin/job.hpp"
#include "plenor/plugin/source.hpp"

namespace plenor::plugin {

/// Frames by their numbers, which count from 0 as the frames were made.
struct FrameRun {
  Index first = 0;
  Index count = 0;

  Index end() const { return first + count; }
};

/// What to keep of a stream.
struct Capture {
  std::vector<Region> windows;  ///< (Y, X) regions inside the frame; none means all of it
  Index first = 0;              ///< frames before this number are passed over
  Index end = std::numeric_limits<Index>::max();  ///< the stream ends before this number
  double seconds = 0;                             ///< or this long after its first frame
  Index queue = 0;     ///< frames that may wait to be used; 0 leaves it to the host
  Index history = 0;   ///< used frames that the plan will still look at, at most
  bool drops = false;  ///< with a full queue it drops new frames, and never holds the source up
};

struct StreamState {
  Index arrived = 0;   ///< every frame before this number has come, or never will
  Index lost = 0;      ///< how many the source itself left out
  Index capacity = 0;  ///< of the queue
  bool ended = false;
  std::string failure;  ///< why it ended too early, or empty
};

/// Lives inside one plan. Calls throw Error, also when the job is cancelled.
class Stream {
 public:
  /// Waits until the frames' size is known. Now and later, the stream ends if its source is silent
  /// for `timeout` seconds; 0 means never.
  Stream(Job& job, const Value& input, double timeout) : streams_(&streams_of(job.get()->host)) {
    plenor_stream* stream = nullptr;
    const plenor_spec* frame = nullptr;
    abi::call(streams_->open, job.get(), input.get(), timeout, &stream, &frame);
    stream_.reset(stream, streams_->close);
    frame_ = abi::copy(frame);
  }

  /// An array (Y, X).
  const Spec& frame() const { return frame_; }

  /// Once.
  void start(const Capture& capture) {
    std::vector<plenor_region> windows;
    windows.reserve(capture.windows.size());
    for (const Region& window : capture.windows) windows.push_back(abi::lend(window));
    const plenor_capture lent{sizeof(lent),  windows.data(),  windows.size(),
                              capture.first, capture.end,     capture.seconds,
                              capture.queue, capture.history, capture.drops ? 1 : 0};
    abi::call(streams_->start, stream_.get(), &lent);
  }

  /// Returns once `arrived` reaches `number`, the stream ends, or `seconds` have passed.
  StreamState wait(Index number, double seconds) {
    plenor_stream_state state{};
    state.size = sizeof(state);
    abi::call(streams_->wait, stream_.get(), number, seconds, &state);
    return {state.arrived, state.lost, state.capacity, state.ended != 0, abi::text(state.failure)};
  }

  /// An array (count, Y, X), without a copy. Outside the windows, and in frames that are not held,
  /// it reads as zeros. It also works before start(), to check parameters and build kernels.
  Value view(const FrameRun& frames) const {
    plenor_value* value = nullptr;
    abi::call(streams_->view, stream_.get(), frames.first, frames.count, &value);
    return Value(value);
  }

  /// The frames that have arrived and are not forgotten, in order.
  std::vector<FrameRun> held() const {
    const std::int64_t* pairs = nullptr;
    std::size_t count = 0;
    abi::call(streams_->held, stream_.get(), &pairs, &count);
    std::vector<FrameRun> runs(count);
    for (std::size_t i = 0; i < count; ++i) runs[i] = {pairs[2 * i], pairs[2 * i + 1]};
    return runs;
  }

  /// Frames before `used` leave the queue, and those before `forgotten` are let go.
  void advance(Index used, Index forgotten) { streams_->advance(stream_.get(), used, forgotten); }

 private:
  const plenor_streams* streams_;
  std::shared_ptr<plenor_stream> stream_;
  Spec frame_;
};

/// One line on how a job with no known end is doing, which replaces the last.
inline void show_status(Job& job, const std::string& line) {
  streams_of(job.get()->host).status(job.get(), line.c_str());
}

}  // namespace plenor::plugin
