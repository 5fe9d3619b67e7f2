#include "streams/folder_listing.hpp"

#include "plenor/abi/file_series.hpp"
#include "plenor/abi/folder.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_upcoming = 8192;
/// Also ends a loop of links.
constexpr int deepest_folder = 8;

std::string extension_of(const fs::path& file) { return lower_case(file.extension().u8string()); }

/// The difference of the last numbers in two names that are otherwise alike, or 0 if those do not
/// count files.
Index step_between(const fs::path& earlier, const fs::path& later) {
  const NumberedName a(earlier.generic_u8string());
  const NumberedName b(later.generic_u8string());
  if (a.numbers.empty() || a.pattern != b.pattern) return 0;
  const NameNumber& from = a.numbers.back();
  const NameNumber& to = b.numbers.back();
  const bool counts = !from.is_clock && !to.is_clock && from.decimals + to.decimals == 0 &&
                      a.text.substr(0, from.begin) == b.text.substr(0, to.begin);
  return counts ? static_cast<Index>(to.whole - from.whole) : 0;
}

/// Folders that are named by a number continue a run, at any depth.
std::string pattern_of(const fs::path& file) {
  fs::path named;
  for (const fs::path& part : file) {
    if (!parse_number<Index>(part.u8string())) named /= part;
  }
  return NumberedName(named.generic_u8string()).pattern;
}

}  // namespace

FolderListing::FolderListing(const Registry& registry, Path root) : root_(std::move(root)) {
  for (const FormatEntry& entry : registry.formats()) {
    const FormatDescriptor& format = entry.descriptor;
    const auto holds = [&](const char* content) {
      return std::count(format.holds.begin(), format.holds.end(), content) > 0;
    };
    if (!format.reads || !(holds("frames") || holds("picture"))) continue;
    for (const std::string& extension : format.extensions) {
      extensions_.emplace(extension, !holds("picture"));
    }
  }
}

const fs::path* FolderListing::following(bool thorough) {
  const bool due = thorough || since_listing_.seconds() > 20 * listing_seconds_;
  if ((upcoming_.empty() || doubted_) && due) {
    since_listing_ = {};
    upcoming_.clear();
    doubted_ = false;
    collect({}, current_.begin(), 0);
    if (current_.empty() && !upcoming_.empty()) choose_series();
    listing_seconds_ = since_listing_.seconds();
  }
  return upcoming_.empty() ? nullptr : &upcoming_.front();
}

bool FolderListing::skips_a_number() {
  return doubted_ = step_between(current_, upcoming_.front()) > std::max<Index>(step_, 1);
}

Index FolderListing::files_skipped(Index frames) const {
  const Index step = step_between(current_, upcoming_.front());
  // Files may be named after their first frames.
  return step == frames ? 0 : std::max<Index>(step / std::max<Index>(step_, 1) - 1, 0);
}

void FolderListing::advance() {
  if (const Index step = step_between(current_, upcoming_.front()); step > 0) {
    step_ = step_ == 0 ? step : std::min(step_, step);
  }
  current_ = std::move(upcoming_.front());
  upcoming_.pop_front();
}

/// `place` is the part of the current file's path that lies in this folder, or that path's end.
void FolderListing::collect(const Path& folder, Path::iterator place, int depth) {
  const std::string passed = place == current_.end() ? "" : place->u8string();
  for (const auto& [name, is_folder] : visible_entries(root_ / folder, passed)) {
    if (upcoming_.size() == most_upcoming) return;
    const Path path = folder / fs::u8path(name);
    if (is_folder && depth < deepest_folder) {
      collect(path, name == passed ? std::next(place) : current_.end(), depth + 1);
    } else if (!is_folder && name != passed && counts(path)) {
      if (pattern_.empty() || pattern_of(path) == pattern_) {
        upcoming_.push_back(path);
      } else if (stranger_.empty()) {
        stranger_ = path;
      }
    }
  }
}

bool FolderListing::counts(const Path& file) const {
  const auto found = extensions_.find(extension_of(file));
  return found != extensions_.end() &&
         (found->second || file.stem().u8string().find_first_of("0123456789") != std::string::npos);
}

void FolderListing::choose_series() {
  const auto of_sensor = std::find_if(upcoming_.begin(), upcoming_.end(), [&](const Path& file) {
    return extensions_.at(extension_of(file));
  });
  const std::string chosen = extension_of(of_sensor != upcoming_.end() ? *of_sensor : upcoming_[0]);
  extensions_ = {{chosen, extensions_.at(chosen)}};
  upcoming_.erase(std::remove_if(upcoming_.begin(), upcoming_.end(),
                                 [&](const Path& file) { return !counts(file); }),
                  upcoming_.end());
  std::vector<std::string> names;
  for (const Path& file : upcoming_) names.push_back(file.generic_u8string());
  const std::vector<FileSeries> found = find_file_series(names, false);
  if (found.size() > 1) {
    fail("it holds several series of files; give the camera a folder of its own:",
         list_series(found, ""));
  }
  pattern_ = pattern_of(upcoming_.front());
}

}  // namespace plenor
