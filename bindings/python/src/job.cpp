#include "job.hpp"

#include <future>
#include <utility>

namespace plenor::python {
namespace {

constexpr std::chrono::milliseconds poll_interval(40);
/// A daemon thread may be stuck in a callback for good.
constexpr std::chrono::seconds longest_close(10);

}  // namespace

void Runtime::close() {
  closer = std::this_thread::get_id();
  const auto end = std::chrono::steady_clock::now() + longest_close;
  while (jobs > 0 && std::chrono::steady_clock::now() < end) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const nb::gil_scoped_release released;
  registry.finish_builds();
}

Job::Job(Runtime& runtime, nb::handle listener) : runtime_(runtime) {
  observer_.on_message = [this](Level level, const std::string& message) {
    const std::lock_guard lock(mutex_);
    news_.messages.emplace_back(level, message);
  };
  observer_.on_poll = [this] { poll(); };
  if (!listener.is_none()) listen(listener);
  ++runtime_.jobs;
}

void Job::listen(nb::handle listener) {
  if (const nb::object checkpoint = listener.attr("checkpoint"); !checkpoint.is_none()) {
    observer_.checkpoint = nb::cast<const OpenCheckpoint&>(checkpoint).file;
  }
  if (nb::object progress = listener.attr("progress"); !progress.is_none()) {
    on_progress_ = std::move(progress);
    observer_.on_progress = [this](const std::string& stage, double fraction) {
      const std::lock_guard lock(mutex_);
      news_.progress.emplace(stage, fraction);
    };
    observer_.on_status = [this](const std::string& line) {
      const std::lock_guard lock(mutex_);
      news_.progress.emplace(line, std::nullopt);
    };
  }
  if (nb::object preview = listener.attr("preview"); !preview.is_none()) {
    on_preview_ = std::move(preview);
    observer_.on_preview = [this](const std::string& output, const Value& value) {
      const std::lock_guard lock(mutex_);
      news_.previews.insert_or_assign(output, value);
    };
  }
}

bool Job::is_left_behind() const {
  const std::thread::id closer = runtime_.closer;
  return closer != std::thread::id() && closer != caller_;
}

void Job::poll() {
  if (std::this_thread::get_id() != caller_ || raised_ || Clock::now() < next_poll_) return;
  if (is_left_behind()) return observer_.cancel();
  const nb::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    tell_python();
  } catch (...) {
    raised_ = std::current_exception();
    observer_.cancel();
  }
  next_poll_ = Clock::now() + poll_interval;
}

void Job::tell_python() {
  News news;
  {
    const std::lock_guard lock(mutex_);
    std::swap(news, news_);
  }
  for (const auto& [level, message] : news.messages) {
    nb::module_::import_("plenor._errors").attr("report")(level == Level::warning, str_of(message));
  }
  if (news.progress) {
    const auto& [stage, fraction] = *news.progress;
    on_progress_(str_of(stage), fraction ? nb::object(nb::float_(*fraction)) : nb::none());
  }
  for (const auto& [output, value] : news.previews) {
    on_preview_(str_of(output), nb::cast(value, nb::rv_policy::copy));
  }
}

void Job::run(Length length, const std::function<void(Observer&)>& work) {
  std::exception_ptr failure;
  if (!is_left_behind()) {
    const nb::gil_scoped_release released;
    next_poll_ = Clock::now() + poll_interval;
    try {
      if (length == Length::brief && !on_progress_.is_valid() && !on_preview_.is_valid()) {
        work(observer_);
      } else {
        std::future<void> done = std::async(std::launch::async, work, std::ref(observer_));
        while (done.wait_for(poll_interval) != std::future_status::ready) poll();
        done.get();
      }
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (is_left_behind()) {
    // This ends a thread without a word.
    PyErr_SetNone(PyExc_SystemExit);
    throw nb::python_error();
  }
  if (raised_) std::rethrow_exception(raised_);
  tell_python();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace plenor::python
