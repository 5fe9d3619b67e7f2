#include "loading/stream_table.hpp"

#include "loading/job_handle.hpp"
#include "plenor/core/pipe.hpp"
#include "streams/frame_queue.hpp"

struct plenor_stream {
  plenor::JobHandle& job;
  plenor::FrameQueue queue;
  plenor::abi::SpecView frame{queue.frame()};
  /// What is lent to the plugin.
  std::vector<std::int64_t> runs{};
  std::string failure{};
};

struct plenor_pipe {
  std::unique_ptr<plenor::InputPipe> pipe;
};

namespace plenor {
namespace {

/// A plan is timed as computing, but not while it waits.
Monitor::Timed waiting(JobHandle& job) { return {job.observer, Phase::idle, Phase::compute}; }

/// The plan's own `keep`, for an array that is not computed yet.
Value computed(plenor_job* job, plenor_value* array) {
  if (!ValueHandle::of(array).value().pending()) return ValueHandle::of(array).value();
  plenor_value* kept = nullptr;
  abi::call(job->host->keep, job, array, &kept);
  return ValueHandle::of(plugin::Value(kept).get()).value();
}

// Each of these is an entry of the table, less its last argument: failures are exceptions.

void open(plenor_job* lent, plenor_value* handle, double timeout, plenor_stream** stream,
          const plenor_spec** frame) {
  JobHandle& job = *static_cast<JobHandle*>(lent);
  Value input = computed(lent, handle);
  const std::string name = input.origin() == "-"    ? "the standard input"
                           : input.origin().empty() ? "the input"
                                                    : input.origin();
  const Monitor::Timed timed = waiting(job);
  std::unique_ptr<plugin::Feed> feed;
  if (input.spec().kind == Kind::stream) {
    const FeedRequest request{job.context.registry,
                              job.context.files,
                              job.observer,
                              input.content()["address"].text(),
                              input.content()["options"],
                              timeout};
    feed = about(name, [&] { return open_feed(request); });
    if (!feed) {
      input = request.files.open(request.address, {request.options, "", ""}, job.observer).value;
    }
  }
  const bool is_live = feed != nullptr;
  if (!is_live) feed = about(name, [&] { return array_feed(input); });
  *stream = new plenor_stream{job, {std::move(feed), name, timeout, is_live, job.observer}};
  *frame = (*stream)->frame.get();
}

void start(plenor_stream* stream, const plenor_capture* lent) {
  if (lent == nullptr || lent->size < offsetof(plenor_capture, drops) + sizeof(lent->drops))
    fail("a plugin's capture is incomplete");
  plugin::Capture capture{
      {},          std::max<Index>(lent->first, 0),   lent->end,       lent->seconds,
      lent->queue, std::max<Index>(lent->history, 0), lent->drops != 0};
  for (std::size_t i = 0; i < lent->window_count; ++i) {
    capture.windows.push_back(abi::copy(lent->windows[i]));
  }
  stream->queue.start(std::move(capture), stream->job.context.budget);
}

void wait(plenor_stream* stream, std::int64_t number, double seconds, plenor_stream_state* lent) {
  const Monitor::Timed timed = waiting(stream->job);
  const plugin::StreamState state = stream->queue.wait(number, seconds);
  if (stream->failure.empty()) stream->failure = state.failure;
  lent->arrived = state.arrived;
  lent->lost = state.lost;
  lent->capacity = state.capacity;
  lent->ended = state.ended ? 1 : 0;
  lent->failure = stream->failure.empty() ? nullptr : stream->failure.c_str();
}

void view(plenor_stream* stream, std::int64_t first, std::int64_t count, plenor_value** frames) {
  *frames = ValueHandle::make(stream->queue.view({first, count}));
}

void held(plenor_stream* stream, const std::int64_t** runs, std::size_t* run_count) {
  stream->runs.clear();
  for (const plugin::FrameRun& run : stream->queue.held()) {
    stream->runs.insert(stream->runs.end(), {run.first, run.count});
  }
  *runs = stream->runs.data();
  *run_count = stream->runs.size() / 2;
}

void open_pipe(const char* path, plenor_pipe** pipe) {
  *pipe = new plenor_pipe{InputPipe::open(abi::text(path))};
}

void read_pipe(plenor_pipe* pipe, void* data, std::uint64_t bytes, double seconds,
               std::int64_t* got) {
  const std::optional<std::size_t> count = pipe->pipe->read(data, bytes, seconds);
  *got = count ? static_cast<std::int64_t>(*count) : -1;
}

constexpr plenor_streams stream_entries{
    sizeof(plenor_streams),
    abi::guarded<open>,
    abi::guarded<start>,
    abi::guarded<wait>,
    abi::guarded<view>,
    abi::guarded<held>,
    [](plenor_stream* stream, std::int64_t used, std::int64_t forgotten) {
      stream->queue.advance(used, forgotten);
    },
    [](plenor_stream* stream) { delete stream; },
    [](plenor_job* job, const char* line) {
      static_cast<JobHandle*>(job)->observer.status(abi::text(line));
    },
    abi::guarded<open_pipe>,
    abi::guarded<read_pipe>,
    [](plenor_pipe* pipe) { delete pipe; },
};

}  // namespace

const plenor_streams& stream_table() { return stream_entries; }

}  // namespace plenor
