// PLY point clouds: an unordered list of the points that exist.
#include <map>

#include "common/cloud_reader.hpp"
#include "common/cloud_writer.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::ply {
namespace {

using formats::CloudReader;
using formats::TextHeader;

class PlyWriter : public formats::CloudWriter {
 public:
  PlyWriter(const plugin::FileRequest& request, const Spec& spec)
      : CloudWriter(request, spec, {false, false}) {}

 private:
  std::string header(Index points) const override {
    const std::string count = to_text(points);
    // The count is known only at the end, so spaces in the comment keep its room.
    std::string text =
        concat("ply\nformat ", is_ascii() ? "ascii" : "binary_little_endian", " 1.0\ncomment ",
               formats::cloud_comment(spec()), std::string(20 - count.size(), ' '),
               "\nelement vertex ", count, '\n');
    if (!viewpoint().empty())
      text.insert(text.find("element"), concat("comment viewpoint ", viewpoint(), '\n'));
    std::map<std::string, int> seen;
    for (const auto& [name, dtype] : fields()) {
      // PCD's fields may have several values, but PLY's properties need names of their own.
      const int repeats = seen[name]++;
      text += concat("property ", traits(dtype).opencl, ' ', name,
                     repeats > 0 ? concat('_', repeats) : "", '\n');
    }
    return text + "end_header\n";
  }
};

/// PLY spells its types both as C does and by their size.
DType type_named(std::string_view name) {
  for (std::size_t i = 1; i < dtype_traits.size(); ++i) {
    if (name == dtype_traits[i].name || name == dtype_traits[i].opencl)
      return static_cast<DType>(i);
  }
  fail("its vertices have a property of type '", name, "', which is not a plain number");
}

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const TextHeader header(request.file(), "end_header");
  CloudReader::Records records;
  std::vector<std::string> left_out;
  std::string_view element;
  std::string_view encoding;
  for (const std::string& line : header.lines) {
    const formats::Words words = formats::words_of(line);
    if (words.size() < 3) continue;
    if (words[0] == "format") encoding = words[1];
    if (words[0] == "property" && element == "vertex") {
      records.properties.push_back({std::string(words[2]), type_named(words[1])});
    }
    if (words[0] != "element") continue;
    element = words[1];
    const Index count = TextHeader::count(words, 2);
    if (element == "vertex") {
      records.points = {count};
    } else if (count > 0 && records.points.rank() == 0) {
      fail("its element '", element, "' comes before the vertices, which must be first");
    } else if (count > 0) {
      request.warn(concat("only the vertices are read, not the element '", element, '\''));
      left_out.emplace_back(element);
    }
  }
  if (records.points.rank() == 0) fail("it has no element 'vertex'");
  records.ascii = encoding == "ascii";
  records.big_endian = encoding == "binary_big_endian";
  if (!records.ascii && !records.big_endian && encoding != "binary_little_endian") {
    fail("its format '", encoding, "' is not ascii, binary_little_endian or binary_big_endian");
  }
  auto reader = std::make_unique<CloudReader>(request, header, records);
  reader->require_records();
  reader->find_colour_scale();
  if (!left_out.empty()) reader->spec.attributes.set("left_out", left_out);
  return reader;
}

plugin::Format format() {
  plugin::Format ply;
  ply.descriptor = {"ply",
                    "PLY point clouds",
                    {".ply"},
                    true,
                    {Kind::array},
                    {"cloud"},
                    {formats::ascii_option(), formats::lossy_option()}};
  ply.probe = [](const std::string&, std::string_view head) {
    return formats::starts_with(normalise_text(std::string(head.substr(0, 16))), "ply\n") ? 100 : 0;
  };
  ply.open = &open;
  ply.create = [](const plugin::FileRequest& request,
                  const Spec& spec) -> std::unique_ptr<plugin::Writer> {
    return std::make_unique<PlyWriter>(request, spec);
  };
  return ply;
}

}  // namespace
}  // namespace plenor::ply

PLENOR_PLUGIN("ply", plugin) { plugin.add(plenor::ply::format()); }
