#include "output/previews.hpp"

namespace plenor::cli {

Previews::Previews(Session& session, std::vector<Target> targets)
    : session_(session), targets_(std::move(targets)) {
  session.observer().on_preview = [this](const std::string& output, const Value& value) {
    take(output, value);
  };
  if (const Attributes& pause = session.option("refresh"); !pause.is_none()) {
    writer_ = std::thread([this, pause] { refresh(std::chrono::duration<double>(pause.real())); });
  }
}

Previews::~Previews() {
  stop_refreshing();
  session_.observer().on_preview = nullptr;
}

void Previews::take(const std::string& output, const Value& value) {
  const std::lock_guard lock(mutex_);
  latest_.insert_or_assign(output, value);
  fresh_ = true;
  changed_.notify_one();
  session_.interruption().be_patient();
}

std::vector<Destination> Previews::destinations() const {
  std::vector<Destination> files;
  for (const Target& target : targets_) {
    const auto preview = latest_.find(target.output);
    if (preview == latest_.end() ||
        partial_output(session_.analyser().registry(), target.path).empty())
      continue;
    files.push_back({target.path, target.output, preview->second});
  }
  return files;
}

void Previews::refresh(std::chrono::duration<double> pause) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return fresh_ || stopping_; });
    if (stopping_) return;
    fresh_ = false;
    const auto next = std::chrono::steady_clock::now() + pause;
    const std::vector<Destination> files = destinations();
    lock.unlock();
    try {
      Observer unwatched;
      session_.save(files, unwatched);
    } catch (const std::exception& error) {
      session_.observer().log(Level::warning, concat("--refresh: ", error.what()));
    }
    lock.lock();
    changed_.wait_until(lock, next, [&] { return stopping_; });
  }
}

void Previews::stop_refreshing() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (writer_.joinable()) writer_.join();
}

void Previews::save_partial() {
  if (!session_.leads()) return;
  if (session_.cluster() != nullptr) session_.cluster()->dissolve();
  stop_refreshing();
  std::vector<Destination> files = destinations();
  for (Destination& file : files) {
    file.path = partial_output(session_.analyser().registry(), file.path);
  }
  try {
    Observer uninterrupted;
    session_.save(files, uninterrupted);
  } catch (const Error& error) {
    // The reason why the job ended is still to be told.
    return session_.report(concat("the result so far is lost: ", error.what()));
  }
  for (const Destination& file : files) session_.report("the result so far is in " + file.path);
}

}  // namespace plenor::cli
