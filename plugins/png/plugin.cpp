#include "codec.hpp"
#include "common/options.hpp"
#include "common/picture_writer.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("png", plugin) {
  using namespace plenor;
  plugin::Format format;
  format.descriptor = {
      "png",
      "PNG pictures of 8 or 16 bits, grey or colour, with or without alpha",
      {".png"},
      true,
      {Kind::array},
      {"picture"},
      {formats::lossy_option(), formats::stretch_option(), formats::palette_option()}};
  format.probe = [](const std::string&, std::string_view head) {
    return formats::starts_with(head, png::signature) ? 100 : 0;
  };
  format.open = png::open;
  format.create = png::create;
  plugin.add(format);
}
