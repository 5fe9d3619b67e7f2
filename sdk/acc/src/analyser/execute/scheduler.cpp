#include "analyser/execute/scheduler.hpp"

namespace plenor {

void Scheduler::run(const std::function<void()>& body) {
  attempt(body);
  std::unique_lock lock(mutex);
  if (running_ > 0) {
    const Monitor::Timed waiting(observer, Phase::idle, phase());
    while (!changed.wait_for(lock, std::chrono::milliseconds(50), [&] { return running_ == 0; })) {
      // A host may poll for Ctrl-C on this thread alone.
      lock.unlock();
      attempt([&] { observer.throw_if_cancelled(); });
      lock.lock();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Scheduler::start(Phase counted, std::function<void()> body) {
  const std::lock_guard lock(mutex);
  context.threads.start([this, counted, body = std::move(body)] {
    attempt([&] {
      const Monitor::Timed timed(observer, counted);
      body();
    });
    const std::lock_guard ending(mutex);
    if (--running_ == 0) changed.notify_all();
  });
  ++running_;
}

void Scheduler::attempt(const std::function<void()>& body) {
  try {
    body();
  } catch (...) {
    const std::lock_guard lock(mutex);
    if (!failure_) failure_ = std::current_exception();
    abandoned = true;
    changed.notify_all();
  }
}

}  // namespace plenor
