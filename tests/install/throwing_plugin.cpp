// It is built by clang with libc++, so its strings, exceptions and allocator are not the host's.
#include <cstdlib>
#include <plenor/plugin/entry.hpp>
#include <plenor/plugin/point.hpp>

using namespace plenor;

namespace {

void throw_if(const char* fault) {
  if (abi::text(std::getenv("FAULT")) == fault) throw std::logic_error(concat("thrown ", fault));
}

}  // namespace

PLENOR_PLUGIN("foreign", plugin) {
  throw_if("at start");
  OperationDescriptor scale;
  scale.name = "foreign.scale";
  scale.summary = "Multiplies each pixel by a factor";
  scale.parameters = {Parameter::real("factor", "The gain").by_default(0.5)};
  const plugin::Operation point =
      plugin::point_operation(scale, "image * factor", [](auto image, auto factor) {
        if (factor == 13) throw 13;  // NOLINT(hicpp-exception-baseclass)
        return image * factor;
      });
  plugin.add({point.descriptor, [point](plugin::Job& job) {
                throw_if("in the plan");
                if (job.parameter("factor").real() < 0) refuse("--factor must not be negative");
                point.plan(job);
              }});
}
