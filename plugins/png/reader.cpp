#include "common/orientation.hpp"
#include "decoder.hpp"

namespace plenor::png {
namespace {

/// Fails unless the last one is there.
std::vector<Chunk> list_chunks(const plugin::File& file) {
  constexpr std::uint64_t framing = 12;
  constexpr std::size_t most = std::size_t{1} << 22U;
  std::vector<Chunk> chunks;
  std::array<char, 8> head{};
  for (std::uint64_t offset = signature.size(); offset + framing <= file.size();) {
    file.read(offset, head.data(), head.size());
    const std::uint64_t bytes = formats::load_unsigned(head.data(), 4, true);
    if (chunks.size() == most) fail("it is beyond the limit of ", most, " chunks");
    chunks.push_back({{&head[4], 4}, offset + head.size(), bytes});
    if (chunks.back().name == "IEND") return chunks;
    offset += framing + bytes;
  }
  fail("the file is cut off, or corrupt: it ends before PNG's last chunk");
}

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  const plugin::File file = request.file();
  if (formats::read_head(file, signature.size()) != signature) {
    fail("it does not start as a PNG file does");
  }
  const std::vector<Chunk> chunks = list_chunks(file);
  const auto find = [&](std::string_view name) {
    return std::find_if(chunks.begin(), chunks.end(),
                        [&](const Chunk& chunk) { return chunk.name == name; });
  };
  const bool indices = request.options["palette"] == "indices";
  const Decoder header(file, indices);
  Spec spec = header.spec();
  formats::apply_stamp(request, header.stamp(), spec);
  if (spec.extent('C') % 2 == 0 && !spec.attributes.has("channel_names"))
    spec.attributes.set("alpha", true);
  if (header.has_palette() && indices) spec.attributes.set("labels", "planes");
  if (header.has_palette() && !indices) spec.attributes.set("has_palette", true);
  if (header.interlaced()) formats::require_memory(request, spec.bytes(), "an interlaced PNG");

  std::unique_ptr<plugin::Reader> reader;
  if (find("acTL") < find("IDAT") && find("fdAT") != chunks.end()) {
    reader = open_animation(request, spec, chunks);
  } else {
    reader = std::make_unique<formats::RowReader>(
        request, spec, header.interlaced(),
        [indices](const plugin::File& from) { return std::make_unique<Decoder>(from, indices); });
  }
  if (const auto exif = find("eXIf"); exif != chunks.end() && exif->bytes < 1U << 24U) {
    formats::turn_upright(reader->spec, formats::exif_orientation(exif->read(file)));
  }
  return reader;
}

}  // namespace plenor::png
