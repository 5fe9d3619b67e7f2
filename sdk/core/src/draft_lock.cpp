#include "draft_lock.hpp"

#include <random>

#include "plenor/abi/error.hpp"
#include "plenor/core/surroundings.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

std::string machine() { return std::string(split(boot_identity(), " ").front()); }

/// The machine, the draft, and a number of its own, each on a line. Empty if it cannot be read.
std::string note_in(const fs::path& lock) try {
  const File file(lock.u8string(), File::Mode::read);
  std::string note(std::min<std::uint64_t>(file.size(), 1024), '\0');
  file.read(0, note.data(), note.size());
  return note;
} catch (const Error&) {
  return "";
}

bool is_hidden_name(std::string_view name) {
  return name.rfind(".plenor-", 0) == 0 && name.find_first_of("/\\") == std::string_view::npos;
}

}  // namespace

std::unique_ptr<DraftLock> DraftLock::take(const fs::path& file, const std::string& draft) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) return nullptr;
  std::optional<File> held;
  try {
    held.emplace(file.u8string(), File::Mode::update);
  } catch (const Error& error) {
    const bool busy = std::string_view(error.what()).find("another job") != std::string_view::npos;
    if (busy || fs::exists(status)) return nullptr;
    throw;
  }
  const std::string earlier = note_in(file);
  const std::string note = concat(machine(), '\n', draft, '\n', std::random_device()(), '\n');
  std::unique_ptr<DraftLock> lock(new DraftLock(file, std::move(*held)));
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write, ignored);
  lock->file_->resize(0);
  lock->file_->write(0, note.data(), note.size());
  if (note_in(file) != note) {
    // Its last holder removed the file just after we opened it.
    lock->path_.clear();
    return nullptr;
  }
  const std::vector<std::string_view> lines = split(earlier, "\n");
  if (lines.size() > 2 && is_hidden_name(lines[1])) {
    fs::remove_all(file.parent_path() / fs::u8path(lines[1]), ignored);
  }
  return lock;
}

void DraftLock::clear_folder(const DraftLock& held) {
  // A batch may fill one folder with many outputs, each of which would list all the others.
  int entries_left = 2048;
  std::error_code fault;
  for (fs::directory_iterator entry(held.path().parent_path(), fault);
       entry != fs::directory_iterator() && --entries_left > 0; entry.increment(fault)) {
    const fs::path& file = entry->path();
    if (file.extension() != ".lock" || !is_hidden_name(file.filename().u8string()) ||
        file == held.path() || !entry->is_regular_file(fault)) {
      continue;
    }
    // Some file systems have no locks, and on others they hold for one machine only.
    if (note_in(file).rfind(machine() + '\n', 0) != 0) continue;
    try {
      const File again(held.path().u8string(), File::Mode::update);
      return;
    } catch (const Error&) {
      take(file, "");
    }
  }
}

DraftLock::~DraftLock() {
  std::error_code fault;
  fs::remove(path_, fault);
  file_.reset();
  // Windows removes no open file.
  if (fault) fs::remove(path_, fault);
}

}  // namespace plenor
