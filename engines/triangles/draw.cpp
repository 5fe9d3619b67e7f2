// triangles.draw: paints a saved drawing again.
#include "operations.hpp"
#include "outputs.hpp"

namespace plenor::triangles {
namespace {

void plan_draw(plugin::Job& job) {
  Drawing drawing = load_drawing(job, job.input("drawing"));
  if (const Attributes& count = job.parameter("count"); !count.is_none()) {
    drawing.triangles.resize(std::min<std::size_t>(drawing.triangles.size(), count.integer()));
  }
  for (const auto& [name, value] : Presenter(job, drawing.width, drawing.height).present(drawing)) {
    job.set_output(name, value);
  }
}

}  // namespace

plugin::Operation draw() {
  OperationDescriptor descriptor;
  descriptor.name = "triangles.draw";
  descriptor.summary = "Paints saved triangles at any size";
  descriptor.inputs = {
      {"drawing", "The JSON that triangles.fit wrote", Input::Use::required, Kind::tree}};
  descriptor.parameters = {
      Parameter::integer("count", "Draw only the first so many triangles").at_least(0).optional()};
  Presenter::describe(descriptor);
  const Drawing sample{45, 37, {20, 40, 60}, {{{-3, 2, 50, 11.5, 20, 33}, {255, 128, 0}, 200}}};
  descriptor.example = {"triangles.json -o poster.png --scale 8", {Spec::tree(to_tree(sample))}};
  return {descriptor, plan_draw};
}

}  // namespace plenor::triangles
