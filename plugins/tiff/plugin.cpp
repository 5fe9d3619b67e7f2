#include "common/dense.hpp"
#include "library.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("tiff", plugin) {
  using namespace plenor;
  const Parameter tile = Parameter::integer("tiff_tile", "Write TIFF in square tiles of this side")
                             .between(16, 8192)
                             .unit("pixels")
                             .optional();
  plugin::Format format;
  format.descriptor = {"tiff",
                       "TIFF, BigTIFF, and ImageJ and OME stacks; FILE:0-9 names pages",
                       {".tif", ".tiff", ".btf"},
                       true,
                       {Kind::array},
                       {"array", "picture", "frames"},
                       {formats::compression_option(), tile}};
  format.probe = [](const std::string&, std::string_view head) {
    const bool big_endian = formats::starts_with(head, "MM");
    if (head.size() < 4 || !(big_endian || formats::starts_with(head, "II"))) return 0;
    const std::uint64_t version = formats::load_unsigned(&head[2], 2, big_endian);
    return version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG ? 100 : 0;
  };
  format.open = plenor::tiff::open;
  format.create = plenor::tiff::create;
  plugin.add(format);
}
