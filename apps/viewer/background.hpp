// Work off the UI thread.
#pragma once

#include <QObject>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "plenor/acc/observer.hpp"

namespace plenor::viewer {

/// Runs one piece of work at a time. Call it on the UI thread.
class Background : public QObject {
 public:
  /// What runs on the UI thread afterwards.
  using Then = std::function<void()>;
  using Work = std::function<Then(Observer&)>;

  /// Runs on the UI thread in place of `Then`, also after a cancel.
  std::function<void(const Error&)> on_failure;

  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() override {
    cancel();
    if (thread_.joinable()) thread_.join();
  }

  bool busy() const { return thread_.joinable(); }

  /// If other work is running, this follows it, in place of any that was waiting.
  void start(Work work) {
    if (busy()) {
      waiting_ = std::move(work);
      return;
    }
    observer_ = std::make_unique<Observer>();
    thread_ = std::thread([this, work = std::move(work)] {
      post([this, then = attempt(work)] {
        thread_.join();
        if (waiting_) start(std::exchange(waiting_, nullptr));
        then();
      });
    });
  }

  void cancel() {
    waiting_ = nullptr;
    if (observer_) observer_->cancel();
  }

  /// Runs `then` on the UI thread. Any thread.
  void post(const Then& then) { QMetaObject::invokeMethod(this, then, Qt::QueuedConnection); }

 private:
  Then attempt(const Work& work) {
    try {
      return work(*observer_);
    } catch (const Error& error) {
      return [this, error] { on_failure(error); };
    } catch (const std::exception& other) {
      return [this, error = Error(Status::failed, other.what())] { on_failure(error); };
    }
  }

  std::unique_ptr<Observer> observer_;
  std::thread thread_;
  Work waiting_;
};

}  // namespace plenor::viewer
