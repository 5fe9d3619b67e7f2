// SVG: writes a drawing as polygons. Only numbers and colours reach the file, never a user's text.
#include "common/text_writer.hpp"
#include "plenor/plugin/drawing.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::svg {
namespace {

std::string polygon(const Triangle& triangle) {
  const std::array<double, 6>& p = triangle.points;
  return concat("<polygon points=\"", p[0], ',', p[1], ' ', p[2], ',', p[3], ' ', p[4], ',', p[5],
                "\" fill=\"", hex_text(triangle.colour), "\" fill-opacity=\"", triangle.opacity(),
                "\"/>\n");
}

std::string document(const Attributes& tree) {
  const Drawing drawing = about("the value for SVG", [&] { return read_drawing(tree); });
  const std::string size = concat("width=\"", drawing.width, "\" height=\"", drawing.height, '"');
  // The inner element clips the corners that stick out, also in a window of another shape.
  std::string text = concat("<svg xmlns=\"http://www.w3.org/2000/svg\" ", size, " viewBox=\"0 0 ",
                            drawing.width, ' ', drawing.height, "\">\n<svg ", size, ">\n<rect ",
                            size, " fill=\"", hex_text(drawing.background), "\"/>\n");
  for (const Triangle& triangle : drawing.triangles) text += polygon(triangle);
  return text + "</svg>\n</svg>\n";
}

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  if (spec.kind != Kind::tree) {
    refuse("SVG holds drawings, not a ", spec, "; triangles.fit makes one from a picture");
  }
  return std::make_unique<formats::TextWriter>(request, document);
}

plugin::Format format() {
  plugin::Format svg;
  svg.descriptor.name = "svg";
  svg.descriptor.summary = "SVG drawings of translucent triangles";
  svg.descriptor.extensions = {".svg"};
  svg.descriptor.reads = false;
  svg.descriptor.writes = {Kind::tree};
  svg.descriptor.holds = {"drawing"};
  svg.create = &create;
  return svg;
}

}  // namespace
}  // namespace plenor::svg

PLENOR_PLUGIN("svg", plugin) { plugin.add(plenor::svg::format()); }
