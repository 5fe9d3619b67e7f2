#include "codec.hpp"
#include "common/picture_writer.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::jpeg {
namespace {

plugin::Format format() {
  const Parameter quality =
      Parameter::integer("quality", concat("Of JPEG output; ", usual_quality, " unless given"))
          .between(1, 100)
          .optional();
  const Parameter exact =
      Parameter::flag("exact", "Write JPEG only with --quality or --lossy, as convert does");
  plugin::Format jpeg;
  jpeg.descriptor = {"jpeg",
                     "JPEG photographs, turned upright by their EXIF orientation",
                     {".jpg", ".jpeg", ".jpe", ".jfif"},
                     true,
                     {Kind::array},
                     {"picture"},
                     {quality, exact, formats::lossy_option(), formats::stretch_option()}};
  jpeg.probe = [](const std::string&, std::string_view head) {
    return formats::starts_with(head, signature) ? 100 : 0;
  };
  jpeg.open = open;
  jpeg.create = create;
  return jpeg;
}

}  // namespace
}  // namespace plenor::jpeg

PLENOR_PLUGIN("jpeg", plugin) { plugin.add(plenor::jpeg::format()); }
