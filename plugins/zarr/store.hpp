// A Zarr store is a tree of folders. Each is a group or an array, and says which in JSON.
#pragma once

#include <filesystem>

#include "codecs.hpp"
#include "plenor/plugin/format.hpp"

namespace plenor::zarr {

using Path = std::filesystem::path;

/// Whether the folder has the metadata of a group or an array.
bool is_node(const Path& folder);
bool is_array(const Path& folder);
/// What users and OME have attached to a node. OME's part is not nested, in either version.
Attributes attributes_of(const Path& folder);

/// How an array lies in its files.
struct ArrayLayout {
  Shape shape;
  DType stored = DType::uint8;  ///< uint16 for half floats
  bool half = false;
  bool boolean = false;
  bool swapped = false;
  Attributes fill;
  std::vector<std::string> axis_names;

  Shape chunk;
  std::vector<Index> order;  ///< of the axes within a chunk, slowest first
  std::vector<Codec> codecs;
  Shape shard;  ///< what one file holds, if it holds several chunks; otherwise of rank 0
  bool index_first = false;
  bool index_has_checksum = false;

  std::string key_prefix;
  std::string key_separator;

  DType dtype() const { return half ? DType::float32 : stored; }
};

/// Fails, naming the cause, if the metadata is corrupt or describes what is not read.
ArrayLayout read_layout(const Path& folder);

/// Reads a chunk at a time, on any thread. Its spec has only the type and the shape.
std::unique_ptr<plugin::Reader> open_array(const plugin::FileRequest& request, const Path& folder,
                                           ArrayLayout layout);

/// The attributes that OME's metadata alone gives the full size of an image.
Attributes stated_attributes(const Attributes& image, Spec stored);

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request);
std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec);

}  // namespace plenor::zarr
