#include "codec.hpp"
#include "common/options.hpp"
#include "common/picture_writer.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("gif", plugin) {
  using namespace plenor;
  plugin::Format format;
  format.descriptor = {"gif",
                       "GIF pictures and animations, of up to 256 colours a frame",
                       {".gif"},
                       true,
                       {Kind::array},
                       {"animation"},
                       {formats::lossy_option(), formats::palette_option(),
                        Parameter::real("gif_delay", "How long a frame of a GIF shows")
                            .between(0.02, 600)
                            .unit("s")
                            .by_default(0.08),
                        Parameter::real("gif_hold", "How much longer the last frame of a GIF shows")
                            .between(0, 50)
                            .unit("s")
                            .by_default(2)}};
  format.probe = [](const std::string&, std::string_view head) {
    return formats::starts_with(head, "GIF87a") || formats::starts_with(head, "GIF89a") ? 100 : 0;
  };
  format.open = gif::open;
  format.create = gif::create;
  plugin.add(format);
}
