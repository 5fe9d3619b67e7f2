// The files of a growing folder tree, one after the other in the order of their numbers.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "streams/feeds.hpp"

namespace plenor {

/// It remembers only its place, so its memory does not grow with the folder. The first file decides
/// which series counts: sensor files if there are any, or else numbered images or arrays.
class FolderListing {
 public:
  using Path = std::filesystem::path;

  FolderListing(const Registry& registry, Path root);

  /// Below the root. Empty before the first advance().
  const Path& current() const { return current_; }
  /// The file after it, or null if there is none yet. Unless `thorough`, a large folder is not
  /// listed again at once.
  const Path* following(bool thorough);
  /// Whether the following file's number leaves some out. The folder will be listed again.
  bool skips_a_number();
  /// How many it leaves out, if the current file has so many frames.
  Index files_skipped(Index frames) const;
  /// The first file that came later and is not of the series, or an empty path.
  const Path& stranger() const { return stranger_; }
  /// Moves on to the following file.
  void advance();

 private:
  void collect(const Path& folder, Path::iterator place, int depth);
  bool counts(const Path& file) const;
  void choose_series();

  Path root_;
  /// The extensions that count, and whether each is of sensor files, which need no number.
  std::map<std::string, bool> extensions_;
  std::string pattern_;  ///< of the names of the series
  Path stranger_;
  Path current_;
  std::deque<Path> upcoming_;
  bool doubted_ = false;
  Index step_ = 0;  ///< between the last two numbers
  Stopwatch since_listing_;
  double listing_seconds_ = 0;
};

}  // namespace plenor
