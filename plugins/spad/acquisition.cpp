#include "acquisition.hpp"

#include <filesystem>
#include <set>

#include "common/bytes.hpp"
#include "plenor/abi/folder.hpp"
#include "plenor/abi/text_file.hpp"
#include "wildcards.hpp"

namespace plenor::spad {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::u8path(path), ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(fs::u8path(path), ignored);
}

void append(const Paths& more, Paths& files) {
  constexpr std::size_t most_files = std::size_t{1} << 20U;
  if (files.size() + more.size() > most_files)
    fail("it is beyond the limit of ", most_files, " files");
  files.insert(files.end(), more.begin(), more.end());
}

/// Adds the sensor files below a folder. `seen` keeps links from leading into one twice.
void walk(const fs::path& folder, std::set<fs::path>& seen, Paths& files) {
  if (!seen.insert(fs::canonical(folder)).second) return;
  for (const auto& [name, holds_more] : visible_entries(folder)) {
    if (holds_more) {
      walk(folder / fs::u8path(name), seen, files);
    } else if (is_sensor_file(name)) {
      append({(folder / fs::u8path(name)).u8string()}, files);
    }
  }
}

Paths files_below(const std::string& folder) {
  Paths files;
  std::set<fs::path> seen;
  walk(fs::u8path(folder), seen, files);
  return files;
}

Paths matches(const std::string& pattern) {
  Paths paths = paths_like(pattern);
  std::sort(paths.begin(), paths.end(), natural_less);
  return paths;
}

/// The files of one entry of a list: a file, a folder or a wildcard.
Paths expand(const std::string& entry) {
  if (exists(entry)) return is_folder(entry) ? files_below(entry) : Paths{entry};
  Paths files;
  for (const std::string& match : matches(entry)) {
    if (is_folder(match)) {
      append(files_below(match), files);
    } else if (is_sensor_file(match)) {
      append({match}, files);
    }
  }
  return files;
}

/// A line of a list without its quotes, or nothing for a comment.
std::string entry_of(std::string_view line) {
  if (formats::starts_with(line, "#")) return {};
  if (line.size() > 1 && line.front() == '"' && line.back() == '"') {
    line = line.substr(1, line.size() - 2);
  }
  return std::string(line);
}

std::string beside(const std::string& list, const std::string& entry) {
  return (fs::u8path(list).parent_path() / fs::u8path(entry)).u8string();
}

/// A relative entry counts from the list's folder, or else from the working directory.
Paths expand_beside(const std::string& list, std::string entry) {
  Paths files = expand(beside(list, entry));
  if (files.empty()) files = expand(entry);
  if (!files.empty() || entry.find('\\') == std::string::npos) return files;
  std::replace(entry.begin(), entry.end(), '\\', '/');
  return expand_beside(list, entry);
}

Paths listed_in(const std::string& list) {
  constexpr Index most_lines = Index{1} << 22;
  const std::string text = read_text_file(list);
  if (std::count(text.begin(), text.end(), '\n') > most_lines)
    fail("it is beyond the limit of ", most_lines, " lines");
  Paths files;
  int number = 0;
  for (const std::string_view line : split(text, "\n")) {
    ++number;
    const std::string entry = entry_of(line);
    if (entry.empty()) continue;
    const Paths more = expand_beside(list, entry);
    if (more.empty()) fail("line ", number, ": no sensor file is found at '", entry, "'");
    append(more, files);
  }
  return files;
}

Paths between_commas(const std::string& path) {
  Paths files = expand(path);
  if (!files.empty()) return files;
  for (const std::string_view entry : split(path, ",")) {
    const Paths more = expand(std::string(entry));
    if (more.empty()) fail("no sensor file is found at '", entry, "'");
    append(more, files);
  }
  return files;
}

bool is_list(const std::string& path, std::string_view head) {
  const std::string text = normalise_text(std::string(head));
  if (text.find('\0') != std::string::npos) return false;
  // Any of the first lines will do, so that a stray title gets a message with its line number.
  int tries = 5;
  for (const std::string_view line : split(text, "\n")) {
    const std::string entry = entry_of(line);
    if (entry.empty()) continue;
    if (is_sensor_file(entry)) return true;
    const bool names_folder = is_folder(beside(path, entry)) || is_folder(entry);
    if (names_folder && entry.find_first_not_of("./") != std::string::npos) return true;
    if (--tries == 0) break;
  }
  return false;
}

}  // namespace

bool is_sensor_file(std::string_view path) { return formats::ends_with(lower_case(path), ".bin"); }

int probe(const std::string& path, std::string_view head) {
  // Bare bits have no signature, so any format that finds its own comes first.
  constexpr int likely = 60;
  if (is_folder(path)) return files_below(path).empty() ? 0 : likely;
  if (exists(path)) return is_sensor_file(path) || is_list(path, head) ? likely : 0;
  if (path.find_first_of(",*?[") == std::string::npos) return 0;
  if (is_sensor_file(path)) return likely;
  const Paths first = expand(std::string(split(path, ",").front()));
  return !first.empty() && is_sensor_file(first.front()) ? likely : 0;
}

Paths find_files(const std::string& path) {
  Paths files = !exists(path)                             ? between_commas(path)
                : is_folder(path) || is_sensor_file(path) ? expand(path)
                                                          : listed_in(path);
  if (files.empty()) fail("it holds no .bin sensor files");
  return files;
}

}  // namespace plenor::spad
