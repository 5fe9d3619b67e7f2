#include "outputs.hpp"

#include "paint.hpp"

namespace plenor::triangles {
namespace {

/// Of an animation whose size was not asked for.
constexpr double longest_frame_side = 512;
/// Corners lie outside the picture, and must still be within the limit of a drawing.
constexpr Index longest_side = Drawing::largest_extent / 4;

Index scaled(Index side, double scale) {
  return std::llround(std::clamp(static_cast<double>(side) * scale, 1.0, 1e15));
}

/// The first triangles change the most, so they get the most frames.
std::vector<Index> frame_counts(Index triangles, Index frames) {
  frames = std::min(frames, triangles + 1);
  std::vector<Index> counts(frames, triangles);
  for (Index t = 0; t + 1 < frames; ++t) {
    const double along = static_cast<double>(t) / static_cast<double>(frames - 1);
    counts[t] = t + std::llround(along * along * static_cast<double>(triangles + 1 - frames));
  }
  return counts;
}

}  // namespace

Drawing load_drawing(plugin::Job& job, const plugin::Value& tree) {
  return about(tree.origin("the drawing"), [&] { return read_drawing(job.read_content(tree)); });
}

void Presenter::describe(OperationDescriptor& descriptor) {
  descriptor.outputs = {
      {"picture", "The triangles painted in 8-bit RGB", Kind::array, "picture"},
      {"drawing", "The triangles themselves, for SVG and JSON", Kind::tree},
      {"animation", "The picture as its triangles are added, for GIF", Kind::array, "animation"}};
  descriptor.parameters.insert(
      descriptor.parameters.end(),
      {Parameter::real("scale", "The size of the outputs, as a multiple of the input's")
           .above(0)
           .optional(),
       Parameter::of(Parameter::Type::size, "size", "The exact size of the outputs")
           .between(1, longest_side)
           .unit("pixels")
           .optional(),
       Parameter::integer("frames", "The most frames of the animation")
           .between(1, 10000)
           .by_default(50)});
}

Presenter::Presenter(plugin::Job& job, Index width, Index height, Attributes attributes)
    : job_(job), width_(width), height_(height) {
  const Attributes& scale = job.parameter("scale");
  const Attributes& size = job.parameter("size");
  if (!scale.is_none() && !size.is_none()) refuse("give --scale or --size, not both");
  if (!scale.is_none()) {
    width_ = scaled(width, scale.real());
    height_ = scaled(height, scale.real());
  } else if (!size.is_none()) {
    width_ = size.integers()[0];
    height_ = size.integers()[1];
  }
  const Index longest = std::max(width_, height_);
  if (longest > longest_side) {
    refuse("outputs of ", width_, 'x', height_, " are beyond the limit of ", longest_side,
           " pixels a side; give a smaller --scale");
  }
  const bool sized = !scale.is_none() || !size.is_none();
  const double shrink =
      sized ? 1 : std::min(1.0, longest_frame_side / static_cast<double>(longest));
  frame_width_ = scaled(width_, shrink);
  frame_height_ = scaled(height_, shrink);
  if (width_ == width && height_ == height) attributes_ = std::move(attributes);
}

NamedValues Presenter::present(const Drawing& drawing, const Attributes& notes) const {
  const Drawing shown = resized(drawing, width_, height_);
  NamedValues values;
  if (job_.wants("picture")) values.emplace_back("picture", paint(job_, shown, attributes_));
  if (job_.wants("drawing")) {
    values.emplace_back("drawing", job_.make_content(Spec::tree(), to_tree(shown, notes)));
  }
  if (job_.wants("animation")) {
    const auto triangles = static_cast<Index>(drawing.triangles.size());
    values.emplace_back("animation",
                        paint_frames(job_, resized(drawing, frame_width_, frame_height_),
                                     frame_counts(triangles, job_.parameter("frames").integer())));
  }
  return values;
}

}  // namespace plenor::triangles
