#include "streams/frame_queue.hpp"

namespace plenor {
namespace {

using plugin::FrameRun;

/// How soon a cancel or a close is noticed.
constexpr double pause_seconds = 0.05;

/// A few seconds of the fastest sensors, at the region sizes that a CPU keeps up with.
Index usual_capacity(std::size_t frame_bytes, const MemoryBudget& budget) {
  const std::size_t bytes = std::min(std::size_t{512} << 20U, budget.available() / 4);
  return std::clamp<Index>(static_cast<Index>(bytes / frame_bytes), 2, Index{1} << 18);
}

}  // namespace

FrameQueue::FrameQueue(std::unique_ptr<plugin::Feed> feed, std::string name, double timeout,
                       bool may_drop, Monitor& monitor)
    : feed_(std::move(feed)),
      name_(std::move(name)),
      timeout_(timeout),
      may_drop_(may_drop),
      monitor_(monitor) {
  about(name_, [&] {
    for (const Stopwatch silence; !feed_->frame;) {
      monitor_.throw_if_cancelled();
      feed_->connect(pause_seconds);
      if (!feed_->frame) ends_by_silence(silence.seconds(), Flow::flowing);
    }
    frame_ = *feed_->frame;
    if (frame_.kind != Kind::array || frame_.shape.rank() != 2 || frame_.shape.volume() == 0) {
      fail("a frame has rows and columns, but this source's is a ", frame_);
    }
  });
}

FrameQueue::~FrameQueue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  has_room_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void FrameQueue::start(plugin::Capture capture, const MemoryBudget& budget) {
  if (thread_.joinable()) fail(name_, ": a stream is started only once");
  capture.windows = settle_windows(frame_, capture.windows);
  const std::size_t bytes = window_bytes(frame_.dtype, capture.windows);
  if (capture.queue <= 0) capture.queue = usual_capacity(bytes, budget);
  const double frames = static_cast<double>(capture.queue) + static_cast<double>(capture.history);
  if (frames * static_cast<double>(bytes) > static_cast<double>(budget.available())) {
    throw Error(Status::out_of_memory,
                concat(name_, ": a queue of ", capture.queue, " frames and ", capture.history,
                       " more to look back on, at ", bytes_text(bytes), " each, exceed the ",
                       bytes_text(budget.available()), " that are left; raise --memory"));
  }
  reservation_ = budget.reserve(static_cast<std::size_t>(frames) * bytes);
  capture.drops = capture.drops && may_drop_;
  capture_ = std::move(capture);
  state_.capacity = capture_.queue;
  thread_ = std::thread([this] {
    std::string failure;
    try {
      about(name_, [&] { capture_all(); });
    } catch (const std::exception& error) {
      failure = error.what();
    }
    const std::lock_guard lock(mutex_);
    state_.failure = failure;
    state_.ended = true;
    has_frames_.notify_all();
  });
}

void FrameQueue::capture_all() {
  const Region wanted = bounds_of(capture_.windows);
  const auto time_is_up = [&] {
    return capture_.seconds > 0 && since_first_frame_ &&
           since_first_frame_->seconds() >= capture_.seconds;
  };
  // Only this thread changes `arrived`, so it may read it without the lock.
  for (Stopwatch silence; !closing_ && state_.arrived < capture_.end && !time_is_up();) {
    const Delivery delivery = feed_->next(wanted, pause_seconds);
    if (delivery.region.rank() > 0) check(delivery, wanted);
    if (delivery.region.rank() > 0 && delivery.region.end(0) > state_.arrived) {
      if (!since_first_frame_) since_first_frame_.emplace();
      take(delivery);
      silence = {};
    } else if (delivery.flow != Flow::ended && ends_by_silence(silence.seconds(), delivery.flow)) {
      return;
    }
    if (delivery.flow == Flow::ended) return;
  }
}

void FrameQueue::check(const Delivery& delivery, const Region& wanted) const {
  const Region& region = delivery.region;
  const auto covers_wanted = [&] {
    const Region pixels{{region.start[1], region.start[2]}, {region.size[1], region.size[2]}};
    return delivery.data != nullptr && Region::whole(frame_.shape).contains(pixels) &&
           pixels.contains(wanted) && (frame_.dtype != DType::bit || pixels.start[1] % 8 == 0);
  };
  if (region.rank() != 3 || region.size[0] < 0 || region.size[0] > max_elements ||
      region.start[0] > std::numeric_limits<Index>::max() / 2 ||
      (region.size[0] > 0 && (region.start[0] < state_.arrived || !covers_wanted()))) {
    fail("its source delivered ", region.size, " at (", join(region.start, ", "),
         "), which is not the wanted part of frames from ", state_.arrived, " on");
  }
}

void FrameQueue::take(const Delivery& delivery) {
  const Index end = std::min(delivery.region.end(0), capture_.end);
  Index number = std::min(std::max(delivery.region.start[0], capture_.first), end);
  const Index lost = std::max<Index>(0, number - std::max(state_.arrived, capture_.first));
  const auto reach = [&](Index arrived, std::shared_ptr<const FrameBlock> block) {
    const std::lock_guard lock(mutex_);
    if (block) {
      queued_ += std::clamp<Index>(block->run.end() - used_, 0, block->run.count);
      blocks_.push_back(std::move(block));
    } else if (arrived == number) {
      state_.lost += lost;
    }
    state_.arrived = arrived;
    if (arrived >= awaited_number_) has_frames_.notify_all();
  };
  if (number > state_.arrived) reach(number, nullptr);
  while (number < end && !closing_) {
    const FrameRun run{number, room_for(end - number)};
    if (run.count == 0 && !closing_) return reach(end, nullptr);
    if (run.count > 0) reach(run.end(), crop(frame_.dtype, delivery, run, capture_.windows));
    number = run.end();
  }
}

Index FrameQueue::room_for(Index count) {
  std::unique_lock lock(mutex_);
  if (!capture_.drops) has_room_.wait(lock, [&] { return queued_ < capture_.queue || closing_; });
  return std::min(count, capture_.queue - queued_);
}

bool FrameQueue::ends_by_silence(double seconds, Flow flow) {
  const auto awaited = [&] { return feed_->awaited.empty() ? "frames" : feed_->awaited; };
  if (timeout_ <= 0 || seconds < timeout_) {
    if (seconds > 1 && !since_first_frame_ && !std::exchange(told_of_waiting_, true)) {
      monitor_.log(Level::note, concat(name_, ": waiting for ", awaited()));
    }
    return false;
  }
  const std::string silence = concat("waited ", timeout_, " s (--timeout) for ", awaited());
  if (flow != Flow::resting) {
    fail(silence, since_first_frame_ ? "; the producer has died or hangs" : "");
  }
  monitor_.log(Level::warning, concat(name_, ": ", silence, "; the producer has finished or died"));
  return true;
}

plugin::StreamState FrameQueue::wait(Index number, double seconds) {
  if (!thread_.joinable()) fail(name_, ": a stream must be started before it is waited for");
  for (const Stopwatch waited;;) {
    monitor_.throw_if_cancelled();
    std::unique_lock lock(mutex_);
    awaited_number_ = number;
    const double left = seconds - waited.seconds();
    if (state_.arrived >= number || state_.ended || !(left > 0)) return state_;
    has_frames_.wait_for(lock, std::chrono::duration<double>(std::min(left, pause_seconds)));
  }
}

Value FrameQueue::view(const FrameRun& frames) const {
  FrameBlocks blocks;
  {
    const std::lock_guard lock(mutex_);
    std::copy_if(blocks_.begin(), blocks_.end(), std::back_inserter(blocks),
                 [&](const auto& block) {
                   return block->run.end() > frames.first && block->run.first < frames.end();
                 });
  }
  return windowed_frames(frame_, frames, capture_.windows, std::move(blocks)).with_origin(name_);
}

std::vector<FrameRun> FrameQueue::held() const {
  const std::lock_guard lock(mutex_);
  std::vector<FrameRun> runs;
  for (const auto& block : blocks_) {
    if (runs.empty() || runs.back().end() != block->run.first)
      runs.push_back({block->run.first, 0});
    runs.back().count += block->run.count;
  }
  return runs;
}

void FrameQueue::advance(Index used, Index forgotten) {
  const std::lock_guard lock(mutex_);
  used_ = used;
  queued_ = 0;
  for (auto block = blocks_.rbegin(); block != blocks_.rend() && (*block)->run.end() > used;) {
    const FrameRun& run = (*block++)->run;
    queued_ += run.end() - std::max(run.first, used);
  }
  while (!blocks_.empty() && blocks_.front()->run.end() <= std::min(used, forgotten)) {
    blocks_.pop_front();
  }
  has_room_.notify_all();
}

}  // namespace plenor
