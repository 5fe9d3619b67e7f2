// Finding models on disk, and parsing each once.
#pragma once

#include <memory>
#include <mutex>

#include "model.hpp"

namespace plenor::cascade {

/// The short names of the models that OpenCV ships.
std::vector<std::string> stock_model_names();

/// Remembers the last few models by their bytes, so that a program that detects frame after frame
/// does not parse each time, and an edited file is never stale. Thread-safe.
class ModelStore {
 public:
  /// Takes a path or a short name. Throws Error, naming the file or saying how to get it.
  std::shared_ptr<const Model> load(const std::string& name);

 private:
  struct Entry {
    std::string bytes;
    std::shared_ptr<const Model> model;
  };

  std::mutex mutex_;
  std::vector<Entry> recent_;
};

}  // namespace plenor::cascade
