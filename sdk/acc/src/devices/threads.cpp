#include "devices/threads.hpp"

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "plenor/core/surroundings.hpp"

namespace plenor {

struct Threads::State {
  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      ++idle;
      changed.wait(lock, [&] { return ending || !waiting.empty(); });
      --idle;
      if (waiting.empty()) return;
      std::function<void()> body = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      body();
      body = nullptr;
      lock.lock();
    }
  }

  const std::int64_t process = process_id();
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> waiting;
  std::vector<std::thread> threads;
  std::size_t idle = 0;
  bool ending = false;
};

Threads::Threads() : state_(new State) {}

Threads::~Threads() {
  // After a fork the threads are missing, so their state can only be left behind.
  if (state_.load()->process != process_id()) return;
  const std::unique_ptr<State> state(state_);
  {
    const std::lock_guard lock(state->mutex);
    state->ending = true;
  }
  state->changed.notify_all();
  for (std::thread& thread : state->threads) thread.join();
}

void Threads::start(std::function<void()> body) {
  if (State* inherited = state_; inherited->process != process_id()) {
    auto* own = new State;
    if (!state_.compare_exchange_strong(inherited, own)) delete own;
  }
  State& state = *state_;
  const std::lock_guard lock(state.mutex);
  if (state.idle <= state.waiting.size()) state.threads.emplace_back(&State::work, &state);
  state.waiting.push_back(std::move(body));
  state.changed.notify_one();
}

void Threads::for_each(std::int64_t count, int threads,
                       const std::function<void(std::int64_t)>& body) {
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::condition_variable ended;
  std::exception_ptr failure;
  std::int64_t started = 1;
  std::int64_t finished = 0;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  const auto work = [&] {
    attempt([&] {
      for (std::int64_t number = next++; number < count; number = next++) body(number);
    });
    const std::lock_guard lock(mutex);
    ++finished;
    ended.notify_one();
  };
  attempt([&] {
    for (; started < std::min<std::int64_t>(threads, count); ++started) start(work);
  });
  work();
  std::unique_lock lock(mutex);
  ended.wait(lock, [&] { return finished == started; });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace plenor
