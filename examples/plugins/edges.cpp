// A stencil: a window, a border rule, and the body of one OpenCL function.
#include <plenor/plugin/entry.hpp>
#include <plenor/plugin/operation.hpp>
#include <plenor/plugin/stencil.hpp>

using namespace plenor;
using namespace plenor::plugin;

PLENOR_PLUGIN("edges", plugin) {
  OperationDescriptor laplace;
  laplace.name = "edges.laplace";
  laplace.summary = "The sum of a pixel's four neighbours, less four times itself";
  laplace.inputs = {{"image", "Any image or stack"}};
  laplace.outputs = {{"edges", "The Laplacian, float32"}};
  laplace.parameters = {border_parameter()};
  laplace.example = {"picture.png -o edges.tif", {Spec::array(DType::uint8, {37, 53})}};

  plugin.add({laplace, [](Job& job) {
                const Value image = job.input("image");
                const Neighbourhood around{Halo::of(3, 3), border_of(job)};
                const char* body =
                    "return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0);";
                job.set_output("edges",
                               job.add<PixelStencil>({image}, image, around, DType::float32, body));
              }});
}
