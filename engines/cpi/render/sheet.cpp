#include "render/sheet.hpp"

#include <cmath>

#include "plenor/math/interpolation.hpp"
#include "quantile.hpp"
#include "render/font.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index most_planes = 120;
constexpr Index least_panel = 192;
constexpr Index margin = 4;
constexpr Index dot = 2;  ///< the side of one of a glyph's 5 x 7 dots
constexpr Index label_height = glyph_height * dot + 2 * margin;
constexpr std::uint8_t paper = 48;

/// One image of one input.
struct Panel {
  std::string label;
  std::size_t input;
  Index plane;
};

/// A cell's corner within a block of the sheet.
struct Canvas {
  std::uint8_t* corner;
  Index pitch;

  std::uint8_t& at(Index y, Index x) const { return corner[y * pitch + x]; }
};

/// Over the rows and columns of cells. Its inputs are the stack, then the mean images.
class SheetPass : public Pass {
 public:
  SheetPass(std::vector<Panel> panels, const Shape& stack)
      : panels_(std::move(panels)), stack_(stack) {
    const Index zoom = divide_up(least_panel, std::max(stack[1], stack[2]));
    image_ = {stack[1] * zoom, std::max(stack[2] * zoom, least_panel)};
    cell_ = {image_[0] + label_height + margin, image_[1] + 2 * margin};
    const auto count = static_cast<Index>(panels_.size());
    const double columns = std::sqrt(1.5 * static_cast<double>(count * cell_[0]) / cell_[1]);
    const Index rows = divide_up(count, static_cast<Index>(std::ceil(columns)));
    cells_ = {rows, divide_up(count, rows)};
  }

  Layout layout() const override {
    Layout layout;
    layout.label = "drawing";
    layout.domain = cells_;
    layout.cost = static_cast<double>(cell_.volume());
    layout.outputs = {{Spec::array(DType::uint8, pixels_of(Region::whole(cells_)).size)}};
    return layout;
  }

  Shape preferred_tile(const Device& /*device*/) const override { return {1, 1}; }

  void footprint(const Region& cells, const Device& /*device*/,
                 Footprint& footprint) const override {
    Index first = stack_[0];
    Index end = 0;
    for_each_panel(cells, [&](const Panel& panel, const Shape& /*cell*/) {
      if (panel.input != 0) return;
      first = std::min(first, panel.plane);
      end = panel.plane + 1;
    });
    footprint.reads(0, Region::whole(stack_).with(0, std::min(first, end), end));
    footprint.writes(0, pixels_of(cells));
  }

  void map_host(Tile& tile) const override {
    const Block sheet = tile.output();
    const Index pitch = sheet.region.size[1];
    std::fill_n(sheet.data<std::uint8_t>(), sheet.region.volume(), paper);
    for_each_panel(tile.region(), [&](const Panel& panel, const Shape& cell) {
      const Index top = cell[0] * cell_[0] - sheet.region.start[0];
      const Index left = cell[1] * cell_[1] - sheet.region.start[1];
      const Canvas canvas{sheet.data<std::uint8_t>() + top * pitch + left, pitch};
      for_each_dot(panel.label, dot,
                   [&](Index y, Index x) { canvas.at(margin + y, margin + x) = 255; });
      draw_image(canvas, tile.input(panel.input), panel.plane);
    });
  }

 private:
  Region pixels_of(const Region& cells) const {
    return {{cells.start[0] * cell_[0], cells.start[1] * cell_[1]},
            {cells.size[0] * cell_[0], cells.size[1] * cell_[1]}};
  }

  template <class Visit>
  void for_each_panel(const Region& cells, Visit visit) const {
    for_each_position(cells, 2, [&](const Shape& cell) {
      const auto number = static_cast<std::size_t>(cell[0] * cells_[1] + cell[1]);
      if (number < panels_.size()) visit(panels_[number], cell);
    });
  }

  /// Fits the image into the cell, with its proportions kept.
  void draw_image(const Canvas& canvas, const Block& block, Index plane) const {
    const Region& held = block.region;
    const Index rows = held.size[held.rank() - 2];
    const Index columns = held.size.back();
    const float* image = block.data<float>() + (plane - held.start[0]) * rows * columns;
    const auto [black, white] = range_of(std::vector(image, image + rows * columns));
    const float gain = 255 / (white - black);
    const Index height = std::clamp<Index>(image_[1] * rows / columns, 1, image_[0]);
    const Index width = std::clamp<Index>(image_[0] * columns / rows, 1, image_[1]);
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        const float value = image[y * rows / height * columns + x * columns / width];
        canvas.at(label_height + y, margin + x) = saturate<std::uint8_t>((value - black) * gain);
      }
    }
  }

  std::vector<Panel> panels_;
  Shape stack_;
  Shape image_;  ///< the room for an image, in pixels
  Shape cell_;   ///< the same with its label and margins
  Shape cells_;
};

}  // namespace

Output sheet_output() {
  return {"sheet", "A labelled contact sheet, each image from its lowest value or 0 to its highest",
          Kind::array, "picture"};
}

Value contact_sheet(Job& job, const Value& stack, const std::vector<Value>& means) {
  std::vector<Value> inputs{stack};
  std::vector<Panel> panels;
  for (const Value& mean : means) {
    panels.push_back({panels.empty() ? "sensor A" : "sensor B", inputs.size(), 0});
    inputs.push_back(mean);
  }
  const std::vector<double> depths = stack.spec().attributes["coordinates"]["z"].numbers();
  const Index step = divide_up(stack.shape()[0], most_planes);
  if (step > 1) job.note(concat("the sheet shows one plane in ", step));
  for (Index z = 0; z < stack.shape()[0]; z += step) {
    panels.push_back({"z = " + short_text(depths[z], 5), 0, z});
  }
  return job.add<SheetPass>(inputs, panels, stack.shape());
}

}  // namespace plenor::cpi
