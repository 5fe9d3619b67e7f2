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

/// Of a wildcard, or a file or folder.
Paths files_like(const std::string& entry) {
  if (exists(entry)) return is_folder(entry) ? files_below(entry) : Paths{entry};
  Paths files;
  for (const std::string& match : paths_like(entry)) {
    if (is_folder(match)) {
      append(files_below(match), files);
    } else if (is_sensor_file(match)) {
      append({match}, files);
    }
  }
  return files;
}

FileSeries series_in(const std::string& folder, Paths files) {
  for (std::string& file : files) {
    file = fs::u8path(file).lexically_relative(fs::u8path(folder)).generic_u8string();
  }
  std::vector<FileSeries> found = find_file_series(files, false);
  if (found.size() > 1) {
    fail("it holds several series of sensor files; choose one, or join some with commas:",
         list_series(found, folder));
  }
  for (std::string& name : found[0].names)
    name = (fs::u8path(folder) / fs::u8path(name)).u8string();
  return std::move(found[0]);
}

/// The files of one entry of a list: a file, a folder or a wildcard.
FileSeries expand(const std::string& entry) {
  Paths files = files_like(entry);
  if (files.empty()) return {};
  if (is_folder(entry)) return about(entry, [&] { return series_in(entry, std::move(files)); });
  return series_for_wildcard(std::move(files), entry, false);
}

void append(FileSeries more, FileSeries& all) {
  for (FileSeries::Gap& gap : more.gaps) {
    gap.at += all.names.size();
    all.gaps.push_back(std::move(gap));
  }
  append(more.names, all.names);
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
FileSeries expand_beside(const std::string& list, std::string entry) {
  FileSeries files = expand(beside(list, entry));
  if (files.names.empty()) files = expand(entry);
  if (!files.names.empty() || entry.find('\\') == std::string::npos) return files;
  std::replace(entry.begin(), entry.end(), '\\', '/');
  return expand_beside(list, entry);
}

FileSeries listed_in(const std::string& list) {
  constexpr Index most_lines = Index{1} << 22;
  const std::string text = read_text_file(list);
  if (std::count(text.begin(), text.end(), '\n') > most_lines)
    fail("it is beyond the limit of ", most_lines, " lines");
  FileSeries files;
  int number = 0;
  for (const std::string_view line : split(text, "\n")) {
    ++number;
    const std::string entry = entry_of(line);
    if (entry.empty()) continue;
    const FileSeries more = expand_beside(list, entry);
    if (more.names.empty()) fail("line ", number, ": no sensor file is found at '", entry, "'");
    append(more, files);
  }
  return files;
}

FileSeries between_commas(const std::string& path) {
  FileSeries files = expand(path);
  if (!files.names.empty()) return files;
  for (const std::string_view entry : split(path, ",")) {
    const FileSeries more = expand(std::string(entry));
    if (more.names.empty()) fail("no sensor file is found at '", entry, "'");
    append(more, files);
  }
  return files;
}

bool is_list(const std::string& path, std::string_view head) {
  if (head.find(std::string_view("\0\0\0", 3)) != std::string_view::npos) return false;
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
  // A Zarr store may have millions of files, and none of them is a sensor's.
  if (exists(path + "/zarr.json") || exists(path + "/.zgroup")) return 0;
  if (is_folder(path)) return files_below(path).empty() ? 0 : likely;
  if (exists(path)) return is_sensor_file(path) || is_list(path, head) ? likely : 0;
  if (path.find_first_of(",*?[") == std::string::npos) return 0;
  if (is_sensor_file(path)) return likely;
  const Paths first = files_like(std::string(split(path, ",").front()));
  return !first.empty() && is_sensor_file(first.front()) ? likely : 0;
}

FileSeries find_files(const std::string& path) {
  FileSeries files = !exists(path)                             ? between_commas(path)
                     : is_folder(path) || is_sensor_file(path) ? expand(path)
                                                               : listed_in(path);
  if (files.names.empty()) fail("it holds no .bin sensor files");
  return files;
}

}  // namespace plenor::spad
