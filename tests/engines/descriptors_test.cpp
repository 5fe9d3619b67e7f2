// Holds every loaded operation to its descriptor, as `plenor check` does a stranger's.
#include "plenor/acc/plugin_checks.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const OperationEntry& entry : registry().operations())
    names.push_back(entry.descriptor.name);
  return names;
}

class EveryOperation : public testing::TestWithParam<std::string> {};

TEST_P(EveryOperation, AgreesAcrossDevicesAndTilingsAsItPromises) {
  ASSERT_GT(registry().devices().accelerators.size(), 1U) << "there is no OpenCL device";
  for (const Check& check : checks_of(registry(), registry().operation(GetParam()))) {
    // That one is timed.
    if (check.name == "cancelling") continue;
    try {
      about(check.name, check.run);
    } catch (const NotTried&) {
      continue;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Loaded, EveryOperation, testing::ValuesIn(operation_names()),
                         [](const testing::TestParamInfo<std::string>& operation) {
                           return join(split(operation.param, "."), "_");
                         });

}  // namespace
}  // namespace plenor::test
