#include "plenor/acc/run.hpp"

#include <condition_variable>

namespace plenor {

struct Run::State {
  State(const Analyser& its_analyser, Listener its_listener)
      : analyser(its_analyser), listener(std::move(its_listener)) {
    observer.on_message = listener.on_message;
    observer.on_progress = [this](const std::string& stage, double fraction) {
      const Progress now{stage, fraction};
      locked([&] { progress = now; });
      if (listener.on_progress) listener.on_progress(now);
    };
    observer.on_preview = [this](const std::string& output, const Value& value) {
      locked([&] {
        previews.insert_or_assign("", value);
        previews.insert_or_assign(output, value);
      });
      if (listener.on_preview) listener.on_preview(output);
    };
  }

  template <class Body>
  auto locked(const Body& body) -> decltype(body()) {
    const std::lock_guard lock(mutex);
    return body();
  }

  /// The inputs are let go before anyone learns that the run has ended.
  void work(std::optional<Request>& request) {
    abi::ErrorSlot slot;
    const plenor_status status =
        abi::guard(&slot, [&] { results = compute(analyser, *request, observer); });
    request.reset();
    locked([&] {
      if (status != PLENOR_OK) error.emplace(static_cast<Status>(status), slot.message());
      if (status == PLENOR_OK) progress.fraction = 1;
      done = true;
    });
    ended.notify_all();
    if (listener.on_done) listener.on_done(error ? &*error : nullptr);
  }

  const Analyser& analyser;
  const Listener listener;
  Observer observer;

  std::mutex mutex;
  std::condition_variable ended;
  bool done = false;
  Progress progress;
  std::map<std::string, Value> previews;
  /// These two are read only once it is done.
  Results results;
  std::optional<Error> error;
};

Run::Run(const Analyser& analyser, Request request, Listener listener)
    : state_(std::make_shared<State>(analyser, std::move(listener))) {
  // The thread waits for this lock, so a listener cannot meet a Run that is only half made.
  const std::lock_guard lock(state_->mutex);
  thread_ = std::thread(
      [state = state_, held = std::optional(std::move(request))]() mutable { state->work(held); });
}

Run& Run::operator=(Run&& other) noexcept {
  Run earlier(std::move(other));
  std::swap(state_, earlier.state_);
  std::swap(thread_, earlier.thread_);
  return *this;
}

void Run::stop() {
  if (!thread_.joinable()) return;
  cancel();
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void Run::cancel() noexcept { state_->observer.cancel(); }

void Run::wait() const {
  std::unique_lock lock(state_->mutex);
  state_->ended.wait(lock, [&] { return state_->done; });
}

bool Run::wait_for(std::chrono::duration<double> limit) const {
  // A clock's count would overflow.
  const std::chrono::duration<double> longest = std::chrono::hours(24 * 365 * 100);
  std::unique_lock lock(state_->mutex);
  if (!(limit.count() > 0)) return state_->done;
  return state_->ended.wait_for(lock, std::min(limit, longest), [&] { return state_->done; });
}

Progress Run::progress() const {
  return state_->locked([&] { return state_->progress; });
}

std::optional<Value> Run::preview(const std::string& output) const {
  const std::optional<Value> latest = state_->locked([&]() -> std::optional<Value> {
    const auto found = state_->previews.find(output);
    return found == state_->previews.end() ? std::nullopt : std::optional(found->second);
  });
  if (!latest) return std::nullopt;
  Observer uninterrupted;
  return state_->analyser.load(*latest, uninterrupted);
}

const Results& Run::results() const {
  wait();
  if (state_->error) throw Error(*state_->error);
  return state_->results;
}

}  // namespace plenor
