#include "files/read_log.hpp"

namespace plenor {

namespace fs = std::filesystem;

ReadLog::Entry& ReadLog::entry_of(const std::string& path) {
  constexpr std::size_t most = 4096;
  if (entries_.size() > most) entries_.clear();
  std::error_code ignored;
  const fs::path file = fs::canonical(fs::u8path(path), ignored);
  const fs::file_time_type date = fs::last_write_time(file, ignored);
  Entry& entry = entries_[file];
  if (entry.date != date) entry = {date, {}, {}};
  return entry;
}

void ReadLog::add(const std::string& path, const std::string& item, const Value& value,
                  bool whole) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entry_of(path);
  if (!whole) {
    if (!value.spec().attributes.has("made_by")) entry.part = value.storage();
  } else if (std::count(entry.whole.begin(), entry.whole.end(), item) == 0) {
    entry.whole.push_back(item);
  }
}

std::vector<std::string> ReadLog::whole_items(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const Entry& entry = entry_of(path);
  if (entry.whole.empty() && !entry.part.expired()) {
    fail("only a part of it is read (--select), and the rest would be lost; write to another file");
  }
  return entry.whole;
}

}  // namespace plenor
