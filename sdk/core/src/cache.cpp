#include "plenor/core/cache.hpp"

#include <filesystem>
#include <random>
#include <tuple>

#include "cache_places.hpp"
#include "platform.hpp"
#include "plenor/abi/error.hpp"
#include "plenor/core/checksum.hpp"
#include "plenor/core/file.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_entries = 2000;
constexpr std::uintmax_t most_bytes = std::uintmax_t{256} << 20;

/// Its parent must exist: a missing home is not ours to make.
bool made_writable(const fs::path& folder) {
  std::error_code fault;
  if (folder.empty()) return false;
  fs::create_directory(folder, fault);
  return fs::is_directory(folder, fault) && platform::is_writable(folder);
}

/// The first line of an entry. Its content follows.
std::string heading(std::string_view key, std::string_view content) {
  return concat("plenor cache entry, version 1, ",
                Checksum().add_text(key).add_text(content).text(), '\n');
}

fs::path section_folder(const std::string& section) {
  const std::string folder = cache_folder();
  if (folder.empty()) fail("there is no cache folder");
  if (section.empty() || section.find_first_of("/\\:.") != std::string::npos) fail("not a section");
  return fs::u8path(folder) / fs::u8path(section);
}

fs::path entry_file(const std::string& section, std::string_view key) {
  return section_folder(section) / Checksum().add_text(key).text();
}

void drop_oldest(const fs::path& section) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code fault;
  for (const fs::directory_entry& entry : fs::directory_iterator(section)) {
    const std::uintmax_t bytes = entry.file_size(fault);
    if (!fault) entries.emplace_back(entry.last_write_time(fault), bytes, entry.path());
  }
  std::sort(entries.rbegin(), entries.rend());
  std::uintmax_t total = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    total += std::get<1>(entries[i]);
    if (i >= most_entries || total > most_bytes) fs::remove(std::get<2>(entries[i]), fault);
  }
}

}  // namespace

std::string spare_cache_folder() {
  if (made_writable(platform::cache_home())) return {};
  return platform::private_temporary_folder().u8string();
}

std::string cache_folder() {
  if (const fs::path chosen = fs::u8path(environment("PLENOR_CACHE_DIR")); !chosen.empty()) {
    std::error_code ignored;
    fs::create_directories(chosen, ignored);
    return made_writable(chosen) ? chosen.u8string() : "";
  }
  const fs::path home = platform::cache_home();
  if (made_writable(home) && made_writable(home / "plenor")) return (home / "plenor").u8string();
  return platform::private_temporary_folder().u8string();
}

std::optional<std::string> read_cache(const std::string& section, std::string_view key) {
  try {
    const fs::path path = entry_file(section, key);
    if (!fs::is_regular_file(path)) return std::nullopt;
    const File file(path.u8string(), File::Mode::read);
    std::string entry(std::min<std::uint64_t>(file.size(), most_bytes), '\0');
    file.read(0, entry.data(), entry.size());
    const std::size_t start = entry.find('\n') + 1;
    std::string content = entry.substr(start);
    if (entry.compare(0, start, heading(key, content)) != 0) return std::nullopt;
    return content;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void write_cache(const std::string& section, std::string_view key, std::string_view content) {
  fs::path draft;
  try {
    const fs::path path = entry_file(section, key);
    fs::create_directory(path.parent_path());
    std::random_device random;
    draft = path.parent_path() / concat("draft-", random(), random());
    const std::string entry = concat(heading(key, content), content);
    File(draft.u8string(), File::Mode::create).write(0, entry.data(), entry.size());
    fs::rename(draft, path);
    drop_oldest(path.parent_path());
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
  }
}

void clear_cache(const std::string& section) {
  try {
    fs::remove_all(section_folder(section));
  } catch (const std::exception&) {
    // What cannot be removed is checked when it is read.
  }
}

}  // namespace plenor
