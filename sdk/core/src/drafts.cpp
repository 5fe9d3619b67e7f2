#include "plenor/core/drafts.hpp"

#include <filesystem>

namespace plenor {

void Drafts::add(const std::string& path) {
  const std::lock_guard lock(mutex_);
  paths_.push_back(path);
}

void Drafts::publish(const std::function<void()>& rename) {
  const std::lock_guard lock(mutex_);
  rename();
  paths_.clear();
}

void Drafts::discard(const std::function<void()>& end) {
  const std::lock_guard lock(mutex_);
  for (const std::string& path : paths_) {
    // The job may still add files to a folder while it is being emptied.
    std::error_code fault;
    int tries = 3;
    do {
      std::filesystem::remove_all(std::filesystem::u8path(path), fault);
    } while (fault && --tries > 0);
  }
  end();
}

}  // namespace plenor
