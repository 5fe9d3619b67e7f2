// The Point Cloud Library's PCD files. They keep a cloud's rows and columns, with NaN in its holes.
#include <map>

#include "common/cloud_reader.hpp"
#include "common/cloud_writer.hpp"
#include "common/row_stream.hpp"
#include "plenor/plugin/entry.hpp"

#ifdef PLENOR_WITH_LZF
#include <lzf.h>
#endif

namespace plenor::pcd {
namespace {

using formats::CloudReader;
using formats::TextHeader;
using formats::Words;

class PcdWriter : public formats::CloudWriter {
 public:
  PcdWriter(const plugin::FileRequest& request, const Spec& spec)
      : CloudWriter(request, spec, {true, true}) {}

 private:
  std::string header(Index /*points*/) const override {
    const Shape& shape = spec().shape;
    const Index height = shape.rank() == 3 ? shape[0] : 1;
    const Index width = shape[shape.rank() - 2];
    std::array<std::string, 4> lines{"FIELDS", "SIZE", "TYPE", "COUNT"};
    for (auto field = fields().begin(); field != fields().end();) {
      const auto end = std::find_if(field, fields().end(), [&](const Field& other) {
        return other.name != field->name || other.dtype != field->dtype;
      });
      const DTypeTraits& type = traits(field->dtype);
      // PCL declares the packed colour a float in binary files, and an integer in text.
      const bool is_float =
          type.is_float || (field->name == "rgb" && type.bytes == 4 && !is_ascii());
      lines[0] += ' ' + field->name;
      lines[1] += concat(' ', type.bytes);
      lines[2] += is_float ? " F" : (type.is_signed ? " I" : " U");
      lines[3] += concat(' ', end - field);
      field = end;
    }
    return concat("# .PCD v0.7 - ", formats::cloud_comment(spec()), "\nVERSION 0.7\n",
                  join(lines, "\n"), "\nWIDTH ", width, "\nHEIGHT ", height, "\nVIEWPOINT ",
                  viewpoint().empty() ? "0 0 0 1 0 0 0" : viewpoint(), "\nPOINTS ", width * height,
                  "\nDATA ", is_ascii() ? "ascii" : "binary", '\n');
  }
};

DType type_of(std::string_view letter, Index size) {
  const char* family = letter == "F"   ? "float"
                       : letter == "U" ? "uint"
                       : letter == "I" ? "int"
                                       : "";
  const std::optional<DType> dtype = parse_dtype(concat(family, 8 * size));
  if (!dtype) fail("it has a field of the unknown TYPE ", letter, " and SIZE ", size);
  return *dtype;
}

/// Each header line by its first word.
using Entries = std::map<std::string_view, Words>;

std::vector<CloudReader::Property> properties_of(Entries& entries) {
  constexpr std::size_t most_values = 4096;
  const Words& names = entries["FIELDS"];
  if (entries["TYPE"].size() != names.size())
    fail("its header needs a TYPE for each of its FIELDS");
  std::vector<CloudReader::Property> properties;
  for (std::size_t i = 1; i < names.size(); ++i) {
    const std::size_t count = entries["COUNT"].empty() ? 1 : TextHeader::count(entries["COUNT"], i);
    if (properties.size() + count > most_values)
      fail("its points have over ", most_values, " values");
    properties.insert(properties.end(), count,
                      {std::string(names[i]),
                       type_of(entries["TYPE"][i], TextHeader::count(entries["SIZE"], i))});
  }
  return properties;
}

formats::Bytes decompress([[maybe_unused]] const plugin::FileRequest& request,
                          [[maybe_unused]] std::uint64_t offset, [[maybe_unused]] double expected) {
#ifdef PLENOR_WITH_LZF
  const plugin::File file = request.file();
  std::array<formats::Byte, 8> sizes{};
  formats::require_bytes(file.size(), offset, sizes.size());
  file.read(offset, sizes.data(), sizes.size());
  const std::uint64_t stored = formats::load_unsigned(sizes.data(), 4, false);
  const std::uint64_t whole = formats::load_unsigned(sizes.data() + 4, 4, false);
  formats::require_bytes(file.size(), offset + sizes.size(), stored);
  constexpr std::uint64_t best_ratio = 88;
  if (static_cast<double>(whole) != expected || whole / best_ratio > stored) {
    fail("its compressed data does not fit its header");
  }
  formats::require_memory(request, stored + whole, "unpacking it");
  formats::Bytes packed(stored);
  formats::Bytes columns(whole);
  file.read(offset + sizes.size(), packed.data(), stored);
  if (whole > 0 &&
      (stored == 0 || lzf_decompress(packed.data(), stored, columns.data(), whole) != whole)) {
    fail("its compressed data is corrupt");
  }
  return columns;
#else
  fail("it is compressed, and this build has no liblzf (Debian: liblzf-dev)");
#endif
}

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const TextHeader header(request.file(), "DATA");
  Entries entries;
  for (const char* needed : {"FIELDS", "SIZE", "TYPE", "WIDTH", "HEIGHT"})
    entries[needed] = {needed};
  for (const std::string& line : header.lines) {
    const Words words = formats::words_of(line);
    if (!words.empty()) entries[words[0]] = words;
  }
  const Index width = TextHeader::count(entries["WIDTH"], 1);
  const Index height = TextHeader::count(entries["HEIGHT"], 1);
  const std::string_view encoding = entries["DATA"].back();
  if (encoding != "ascii" && encoding != "binary" && encoding != "binary_compressed") {
    fail("its DATA '", encoding, "' is not ascii, binary or binary_compressed");
  }
  auto reader = std::make_unique<CloudReader>(
      request, header,
      CloudReader::Records{properties_of(entries),
                           height == 1 ? Shape{width} : Shape{height, width}, encoding == "ascii"});
  if (encoding == "binary_compressed") {
    const double bytes =
        static_cast<double>(width * height) * static_cast<double>(reader->record_bytes());
    reader->set_columns(decompress(request, header.bytes, bytes));
  } else {
    reader->require_records();
  }
  reader->find_colour_scale();
  reader->read_viewpoint(entries["VIEWPOINT"]);
  return reader;
}

plugin::Format format() {
  plugin::Format pcd;
  pcd.descriptor = {"pcd",
                    "PCL's ordered point clouds",
                    {".pcd"},
                    true,
                    {Kind::array},
                    {"cloud"},
                    {formats::ascii_option(), formats::lossy_option()}};
  pcd.probe = [](const std::string&, std::string_view head) {
    return formats::starts_with(normalise_text(std::string(head.substr(0, 16))), "# .PCD") ? 100
                                                                                           : 0;
  };
  pcd.open = &open;
  pcd.create = [](const plugin::FileRequest& request,
                  const Spec& spec) -> std::unique_ptr<plugin::Writer> {
    return std::make_unique<PcdWriter>(request, spec);
  };
  return pcd;
}

}  // namespace
}  // namespace plenor::pcd

PLENOR_PLUGIN("pcd", plugin) { plugin.add(plenor::pcd::format()); }
