#include "plenor/core/pending_file.hpp"

#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "draft_lock.hpp"
#include "platform.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/core/checksum.hpp"
#include "plenor/core/file.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

/// Lists what a folder was written with, so that a later run can tell it from a user's data.
constexpr const char* manifest_name = ".plenor-output";
constexpr std::string_view manifest_title = "plenor output folder, version ";
constexpr int manifest_version = 1;

std::set<std::string> entries_of(const fs::path& folder) {
  std::set<std::string> entries;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    entries.insert(entry.path().lexically_relative(folder).generic_u8string());
  }
  entries.erase(manifest_name);
  return entries;
}

void require_known_manifest(std::string_view stamp) {
  if (stamp == concat(manifest_title, manifest_version)) return;
  fail("its ", manifest_name, " starts with '", stamp.substr(0, 80),
       "', and this plenor reads version ", manifest_version,
       ", so the folder is not replaced; choose a new one");
}

void require_replaceable_folder(const fs::path& folder) {
  std::set<std::string> foreign = entries_of(folder);
  if (fs::exists(folder / manifest_name)) {
    const std::string manifest = read_file_bytes((folder / manifest_name).u8string(), 256U << 20U);
    const std::vector<std::string_view> lines = split(manifest, "\n");
    require_known_manifest(lines.front());
    for (const std::string_view entry : lines) foreign.erase(std::string(entry));
  }
  if (!foreign.empty()) {
    fail("the folder holds '", *foreign.begin(),
         "', which plenor did not write, so it is not replaced; choose a new folder");
  }
}

void require_replaceable(const fs::path& target, PendingFile::Type type) {
  if (!fs::is_directory(target.parent_path())) {
    fail("the folder ", target.parent_path().u8string(), " does not exist");
  }
  if (!fs::exists(target)) return;
  if (type == PendingFile::Type::folder) {
    if (!fs::is_directory(target)) fail("a folder is to be written, but this is a file");
    require_replaceable_folder(target);
  } else if (!fs::is_regular_file(target)) {
    fail("this is a folder or a device, not a file");
  } else if (!platform::is_writable(target)) {
    fail("the file is read-only");
  }
}

void replace_folder(const fs::path& from, const fs::path& to) {
  const std::string manifest =
      concat(manifest_title, manifest_version, '\n', join(entries_of(from), "\n"), '\n');
  File((from / manifest_name).u8string(), File::Mode::create)
      .write(0, manifest.data(), manifest.size());
  if (!fs::exists(to)) return fs::rename(from, to);

  require_replaceable_folder(to);
  for (const std::string& entry : entries_of(from)) {
    platform::copy_protection(to / fs::u8path(entry), from / fs::u8path(entry));
  }
  std::error_code fault;
  if (platform::exchange(from, to)) return;
  const fs::path old = fs::path(from).concat(".old");
  fs::rename(to, old);
  fs::rename(from, to, fault);
  if (fault) {
    fs::rename(old, to);
    fail(fault.message());
  }
  fs::remove_all(old, fault);
}

/// Differs once a file has been written to.
std::string state_of(const fs::path& file) {
  if (!fs::exists(file)) return "absent";
  return concat(fs::file_size(file), ' ', fs::last_write_time(file).time_since_epoch().count());
}

template <class Body>
void with_system_reason(const Body& body) {
  try {
    body();
  } catch (const fs::filesystem_error& error) {
    fail(error.code().message());
  }
}

}  // namespace

std::string resolved_path(const std::string& path) {
  fs::path resolved;
  with_system_reason([&] {
    resolved = fs::absolute(fs::u8path(path));
    for (int links = 0;; ++links) {
      resolved = fs::weakly_canonical(resolved);
      if (!resolved.has_filename()) resolved = resolved.parent_path();
      if (!fs::is_symlink(resolved)) return;
      if (links == 40) fail("its links lead in a circle");
      resolved = resolved.parent_path() / fs::read_symlink(resolved);
    }
  });
  return resolved.u8string();
}

PendingFile::PendingFile(const std::string& target, Type type)
    : target_(resolved_path(target)), type_(type) {
  with_system_reason([&] {
    const fs::path path = fs::u8path(target_);
    require_replaceable(path, type);
    std::random_device random;
    temporary_ = hidden(concat(random(), random(), path.extension().u8string()));
    const fs::path draft = fs::u8path(temporary_);
    // Jobs that write one target at once each have a lock of their own.
    for (int number = 0; !lock_; ++number) {
      if (number == 1024) fail("too many jobs are writing it");
      lock_ =
          DraftLock::take(fs::u8path(hidden(concat(number, ".lock"))), draft.filename().u8string());
    }
    DraftLock::clear_folder(*lock_);
    if (!fs::exists(path)) return;
    platform::create_private(draft, type == Type::folder);
    platform::copy_protection(path, draft);
  });
}

std::string PendingFile::hidden(std::string_view ending) const {
  const fs::path target = fs::u8path(target_);
  const std::string name = Checksum().add_text(target.filename().u8string()).text();
  return (target.parent_path() / fs::u8path(concat(".plenor-", name, '-', ending))).u8string();
}

std::vector<std::string> PendingFile::hidden_paths() const {
  std::vector<std::string> paths{temporary_, lock_->path().u8string()};
  if (turn_) paths.push_back(turn_->path().u8string());
  return paths;
}

void PendingFile::start_from_target(const std::function<void()>& poll) {
  if (!copied_state_.empty()) return;
  with_system_reason([&] {
    const fs::path target = fs::u8path(target_);
    const fs::path lock = fs::u8path(hidden("turn.lock"));
    // Another user's lock cannot be tried, so only the commit keeps such jobs apart.
    while (!(turn_ = DraftLock::take(lock, "")) &&
           (!fs::exists(lock) || (platform::is_writable(lock) && !fs::is_symlink(lock)))) {
      poll();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    copied_state_ = state_of(target);
    if (!fs::exists(target)) return;
    const File from(target_, File::Mode::read);
    require_room(folder(), from.size());
    if (!fs::exists(fs::u8path(temporary_)))
      platform::create_private(fs::u8path(temporary_), false);
    const File to(temporary_, File::Mode::create);
    std::vector<char> piece(std::size_t{1} << 20U);
    for (std::uint64_t at = 0, size = from.size(); at < size; at += piece.size()) {
      poll();
      piece.resize(std::min<std::uint64_t>(piece.size(), size - at));
      from.read(at, piece.data(), piece.size());
      to.write(at, piece.data(), piece.size());
    }
  });
}

PendingFile::~PendingFile() {
  std::error_code ignored;
  fs::remove_all(fs::u8path(temporary_), ignored);
}

std::string PendingFile::folder() const { return fs::u8path(target_).parent_path().u8string(); }

void PendingFile::commit(Later later) {
  with_system_reason([&] {
    const fs::path from = fs::u8path(temporary_);
    const fs::path to = fs::u8path(target_);
    if (!copied_state_.empty()) {
      // The target holds more than this job could make again.
      File(temporary_, File::Mode::update).sync();
      if (state_of(to) != copied_state_) {
        fail("another program changed it meanwhile, so it is left as it is");
      }
    }
    platform::copy_protection(to, from);
    if (type_ == Type::folder && later == Later::replaceable) return replace_folder(from, to);
    fs::rename(from, to);
  });
}

void require_writable(const std::string& path) {
  about(path, [&] { const PendingFile trial(path, PendingFile::Type::file); });
}

void write_whole_file(const std::string& path, std::string_view content) {
  about(path, [&] {
    PendingFile file(path, PendingFile::Type::file);
    File(file.path(), File::Mode::create).write(0, content.data(), content.size());
    file.commit();
  });
}

}  // namespace plenor
