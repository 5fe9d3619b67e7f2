// Files as values, through the format plugins.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plenor/acc/registry.hpp"
#include "plenor/acc/value.hpp"

namespace plenor {

struct OpenOptions {
  /// Options of any format, typed or as text. Each format takes those that it declares.
  Attributes format_options;
  /// A part of the array: "c=1,z=10:20".
  std::string select;
  /// A letter per axis, in place of those that the file gives.
  std::string axes;
};

struct OpenFile {
  Value value;
  const FormatEntry* format;
};

class BlockCache;
class ReadLog;

/// Opens files. Those that are decoded in blocks share one cache. Thread-safe.
class Files {
 public:
  /// The cache takes at most a quarter of `memory`.
  Files(const Registry& registry, std::size_t memory);

  /// Reads the headers; an array's data is read when and where it is needed. The format is known
  /// by content. "file:item" names an item inside a file. A folder of numbered images, or a
  /// wildcard, is a stack. Throws Error, naming the file.
  OpenFile open(const std::string& path, const OpenOptions& options, Monitor& monitor) const;

  /// The inputs of one call. `axes` and each term of `select` apply to the arrays that they fit, so
  /// that a stack can be cut along an axis that the plane beside it lacks.
  std::vector<OpenFile> open_together(const std::vector<std::string>& paths,
                                      const OpenOptions& options, Monitor& monitor) const;

  /// The bytes that the cache may hold for the files that are open now.
  std::size_t cache_bytes() const;

  /// What has been read of each file.
  ReadLog& log() const { return *log_; }

 private:
  OpenFile open_whole(const std::string& path, const Attributes& options, Monitor& monitor) const;
  OpenFile open_series(const std::string& path, const Attributes& options, Monitor& monitor) const;

  const Registry& registry_;
  std::size_t memory_;
  std::shared_ptr<BlockCache> cache_;
  std::shared_ptr<ReadLog> log_;
};

/// An output's path without the item that "lab.h5:/smooth" names in it.
std::string file_of_output(const Registry& registry, const std::string& path);

/// Where a partial result goes: "a.partial.ome.tif", "lab.partial.h5:/smooth". Empty for a folder.
std::string partial_output(const Registry& registry, const std::string& path);

/// The format that writes `path`, by its extension. Throws Error with Status::wrong_call.
const FormatEntry& format_for_output(const Registry& registry, const std::string& path);

/// Throws Error now if `path` could not be written later.
void require_writable(const Registry& registry, const std::string& path);

}  // namespace plenor
