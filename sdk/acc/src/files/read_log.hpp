// What has been read of each file, so that an output can tell what it would destroy.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "plenor/acc/value.hpp"

namespace plenor {

/// Thread-safe.
class ReadLog {
 public:
  /// `value` is what was taken of "path:item". `whole` if no plane or channel of that was left out.
  void add(const std::string& path, const std::string& item, const Value& value, bool whole);

  /// The items that were read whole since the file last changed; "" is the file's only array.
  /// Throws Error if another program's file is being read only in part.
  std::vector<std::string> whole_items(const std::string& path);

 private:
  struct Entry {
    std::filesystem::file_time_type date;
    std::vector<std::string> whole;
    std::weak_ptr<Storage> part;
  };

  Entry& entry_of(const std::string& path);

  std::mutex mutex_;
  std::map<std::filesystem::path, Entry> entries_;
};

}  // namespace plenor
