#include "common/dense.hpp"
#include "common/options.hpp"
#include "page.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("tiff", plugin) {
  using namespace plenor;
  const Parameter tile = Parameter::integer("tiff_tile", "Write TIFF in square tiles of this side")
                             .between(16, 8192)
                             .unit("pixels")
                             .optional();
  plugin::Format format;
  format.descriptor = {"tiff",
                       "TIFF, BigTIFF, and ImageJ, OME and MetaMorph stacks; FILE:0-9 names pages",
                       {".tif", ".tiff", ".btf"},
                       true,
                       {Kind::array},
                       {"array", "picture", "frames"},
                       {formats::compression_option(), tile, formats::palette_option()}};
  format.probe = [](const std::string&, std::string_view head) {
    return plenor::tiff::has_signature(head) ? 100 : 0;
  };
  format.open = plenor::tiff::open;
  format.create = plenor::tiff::create;
  plugin.add(format);
}
