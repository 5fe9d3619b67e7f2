#include "store.hpp"

#include <numeric>

#include "common/stamp.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::zarr {
namespace {

namespace fs = std::filesystem;
using Type = Attributes::Type;

bool has_file(const Path& folder, const char* name) {
  std::error_code ignored;
  return fs::is_regular_file(folder / name, ignored);
}

/// None if the file is not there.
Attributes read_json(const Path& folder, const char* name) {
  if (!has_file(folder, name)) return {};
  const std::string path = (folder / name).u8string();
  Attributes json = formats::from_json(read_text_file(path));
  if (!json.is_group()) fail(path, " is corrupt: it is not a JSON object");
  return json;
}

Shape shape_in(const Attributes& extents, const char* name, Index least) {
  if (extents.type() != Type::integers || extents.size() > Shape::max_rank ||
      *std::min_element(extents.integers().begin(), extents.integers().end()) < least) {
    fail("its metadata is corrupt: '", name, "' is not a list of 1 to 16 sizes");
  }
  Shape shape;
  for (const Index extent : extents.integers()) shape.push_back(extent);
  return Spec::array(DType::uint8, shape).shape;
}

/// By Zarr 3's name.
void set_type(ArrayLayout& layout, const std::string& name, const std::string& written) {
  layout.half = name == "float16";
  layout.boolean = name == "bool";
  const std::optional<DType> dtype = parse_dtype(layout.half      ? "uint16"
                                                 : layout.boolean ? "uint8"
                                                                  : name);
  if (!dtype || *dtype == DType::bit) {
    fail("its type '", written, "' is not a boolean, an integer, or a real of up to 64 bits");
  }
  layout.stored = *dtype;
}

void read_version_2(const Attributes& json, ArrayLayout& layout) {
  layout.chunk = shape_in(json["chunks"], "chunks", 1);
  // As in NumPy: the byte order, a letter, and the bytes.
  const std::string type = to_string(json["dtype"]);
  const char letter = type.size() == 3 ? type[1] : ' ';
  const char* family = letter == 'f'   ? "float"
                       : letter == 'u' ? "uint"
                       : letter == 'i' ? "int"
                                       : "";
  set_type(layout, letter == 'b' ? "bool" : concat(family, letter == ' ' ? 0 : 8 * (type[2] - '0')),
           type);
  layout.swapped = (type[0] == '>') != formats::machine_is_big_endian();
  if (json["order"] == "F") std::reverse(layout.order.begin(), layout.order.end());
  for (const auto& filter : json["filters"].members()) {
    fail("its filter '", filter.value["id"], "' is not read; save it with a compressor alone");
  }
  if (json.has("compressor")) layout.codecs = {codec_named(to_string(json["compressor"]["id"]))};
  layout.key_separator = json["dimension_separator"] == "/" ? "/" : ".";
}

void read_codecs(const Attributes& codecs, ArrayLayout& layout);

void read_sharding(const Attributes& settings, ArrayLayout& layout) {
  layout.shard = std::exchange(layout.chunk, shape_in(settings["chunk_shape"], "chunk_shape", 1));
  layout.index_first = settings["index_location"] == "start";
  for (const auto& [unnamed, codec] : settings["index_codecs"].members()) {
    layout.index_has_checksum = codec["name"] == "crc32c";
    if (!layout.index_has_checksum &&
        (codec["name"] != "bytes" || codec["configuration"]["endian"] == "big")) {
      fail("the codec '", codec["name"], "' of its shards' index is not read");
    }
  }
  read_codecs(settings["codecs"], layout);
}

void read_codecs(const Attributes& codecs, ArrayLayout& layout) {
  if (codecs.type() != Type::list)
    fail("its metadata is corrupt: 'codecs' is not a list of objects");
  for (const auto& [unnamed, codec] : codecs.members()) {
    const std::string name = to_string(codec["name"]);
    const Attributes& settings = codec["configuration"];
    if (name == "sharding_indexed") {
      if (codecs.size() > 1 || layout.shard.rank() > 0) {
        fail("its codec 'sharding_indexed' is read only as an array's single codec");
      }
      read_sharding(settings, layout);
    } else if (name == "transpose") {
      const Shape order = shape_in(settings["order"], "order", 0);
      const std::vector<Index> earlier = layout.order;
      if (!std::is_permutation(order.begin(), order.end(), earlier.begin(), earlier.end())) {
        fail("its metadata is corrupt: 'order' does not name each axis once");
      }
      for (int axis = 0; axis < order.rank(); ++axis) layout.order[axis] = earlier[order[axis]];
    } else if (name == "bytes") {
      layout.swapped = (settings["endian"] == "big") != formats::machine_is_big_endian();
    } else {
      layout.codecs.push_back(codec_named(name));
    }
  }
}

void read_version_3(const Attributes& json, ArrayLayout& layout) {
  set_type(layout, to_string(json["data_type"]), to_string(json["data_type"]));
  const Attributes& grid = json["chunk_grid"];
  if (grid["name"] != "regular") fail("its chunk grid '", grid["name"], "' is not read");
  if (json["storage_transformers"].size() > 0) fail("its storage transformers are not read");
  layout.chunk = shape_in(grid["configuration"]["chunk_shape"], "chunk_shape", 1);
  read_codecs(json["codecs"], layout);
  const Attributes& keys = json["chunk_key_encoding"];
  const bool old_keys = keys["name"] == "v2";
  if (!old_keys && keys["name"] != "default")
    fail("its chunk key encoding '", keys["name"], "' is not read");
  const Attributes& separator = keys["configuration"]["separator"];
  layout.key_separator = separator == "." || (separator.is_none() && old_keys) ? "." : "/";
  layout.key_prefix = old_keys ? "" : "c" + layout.key_separator;
  if (json["dimension_names"].type() == Type::texts)
    layout.axis_names = json["dimension_names"].texts();
}

}  // namespace

bool is_node(const Path& folder) {
  return has_file(folder, "zarr.json") || has_file(folder, ".zgroup") ||
         has_file(folder, ".zarray");
}

bool is_array(const Path& folder) {
  return has_file(folder, ".zarray") || read_json(folder, "zarr.json")["node_type"] == "array";
}

Attributes attributes_of(const Path& folder) {
  if (!has_file(folder, "zarr.json")) return read_json(folder, ".zattrs");
  Attributes attributes = read_json(folder, "zarr.json")["attributes"];
  const Attributes ome = attributes["ome"];
  for (const auto& [name, value] : ome.members()) attributes.set(name, value);
  return attributes;
}

ArrayLayout read_layout(const Path& folder) {
  if (!is_array(folder)) fail(folder.u8string(), " lacks its metadata, a zarr.json or a .zarray");
  const bool old = has_file(folder, ".zarray");
  const Attributes json = read_json(folder, old ? ".zarray" : "zarr.json");
  if (json["zarr_format"] != (old ? 2 : 3))
    fail("Zarr version '", json["zarr_format"], "' is not known");
  ArrayLayout layout;
  layout.shape = shape_in(json["shape"], "shape", 0);
  layout.fill = json["fill_value"];
  layout.order.resize(layout.shape.rank());
  std::iota(layout.order.begin(), layout.order.end(), 0);
  old ? read_version_2(json, layout) : read_version_3(json, layout);
  bool fits = layout.chunk.rank() == layout.shape.rank() &&
              (layout.shard.rank() == 0 || layout.shard.rank() == layout.shape.rank());
  for (int axis = 0; fits && axis < layout.shard.rank(); ++axis)
    fits = layout.shard[axis] % layout.chunk[axis] == 0;
  if (!fits) fail("its metadata is corrupt: its chunks do not fit its shape or its shards");
  return layout;
}

}  // namespace plenor::zarr
