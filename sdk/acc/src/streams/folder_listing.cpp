#include "streams/folder_listing.hpp"

#include "files/numbered_names.hpp"
#include "plenor/abi/folder.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_upcoming = 8192;
/// Also ends a loop of links.
constexpr int deepest_folder = 8;

std::string extension_of(const fs::path& file) { return lower_case(file.extension().u8string()); }

/// The difference of the last numbers in two names that are otherwise alike, or 0.
Index step_between(const fs::path& earlier, const fs::path& later) {
  const auto [a, from] = split_number(earlier.stem().u8string());
  const auto [b, to] = split_number(later.stem().u8string());
  return a == b && earlier.parent_path() == later.parent_path() ? to - from : 0;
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
    if (current_.empty() && !upcoming_.empty()) choose_extension();
    listing_seconds_ = since_listing_.seconds();
  }
  return upcoming_.empty() ? nullptr : &upcoming_.front();
}

bool FolderListing::skips_a_number() {
  return doubted_ = step_between(current_, upcoming_.front()) > std::max<Index>(step_, 1);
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
      upcoming_.push_back(path);
    }
  }
}

bool FolderListing::counts(const Path& file) const {
  const auto found = extensions_.find(extension_of(file));
  return found != extensions_.end() && (found->second || file.stem().u8string().find_first_of(
                                                             decimal_digits) != std::string::npos);
}

void FolderListing::choose_extension() {
  const auto of_sensor = std::find_if(upcoming_.begin(), upcoming_.end(), [&](const Path& file) {
    return extensions_.at(extension_of(file));
  });
  const std::string chosen = extension_of(of_sensor != upcoming_.end() ? *of_sensor : upcoming_[0]);
  extensions_ = {{chosen, extensions_.at(chosen)}};
  upcoming_.erase(std::remove_if(upcoming_.begin(), upcoming_.end(),
                                 [&](const Path& file) { return !counts(file); }),
                  upcoming_.end());
}

}  // namespace plenor
