#include "plenor/core/pending_file.hpp"

#include <filesystem>
#include <random>
#include <set>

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
    const std::string manifest = read_text_file((folder / manifest_name).u8string());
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
  const fs::path old = fs::path(from).concat(".old");
  fs::rename(to, old);
  std::error_code fault;
  fs::rename(from, to, fault);
  if (fault) {
    fs::rename(old, to);
    fail(fault.message());
  }
  fs::remove_all(old, fault);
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

PendingFile::PendingFile(const std::string& target, Type type, const std::string& job)
    : type_(type) {
  with_system_reason([&] {
    // A link is followed, so that it still points at the output afterwards.
    fs::path path = fs::weakly_canonical(fs::absolute(fs::u8path(target)));
    if (!path.has_filename()) path = path.parent_path();
    require_replaceable(path, type);
    std::random_device random;
    target_ = path.u8string();
    const std::string seed = job.empty() ? concat(random(), ' ', random()) : job;
    const std::string name = concat(".plenor-", Checksum().add_text(seed).add_text(target_).text(),
                                    path.extension().u8string());
    temporary_ = path.replace_filename(fs::u8path(name)).u8string();
    if (!job.empty()) fs::remove_all(path);
    // Only trying tells whether a folder can be written.
    const File trial(temporary_, File::Mode::create);
    fs::remove(path);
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
    if (type_ == Type::folder && later == Later::replaceable) return replace_folder(from, to);
    std::error_code ignored;
    if (fs::exists(to)) fs::permissions(from, fs::status(to).permissions(), ignored);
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
