// A host that forks while it holds an Analyser whose device is in use.
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.hpp"

namespace plenor::test {
namespace {

/// The child's exit status is what `body` returns. A hang ends in SIGALRM.
testing::AssertionResult holds_in_a_fork(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return testing::AssertionResult(status == 0) << "the child's wait status is " << status;
}

TEST(Fork, AfterADeviceWasUsedRunsOnTheHostOrSaysWhyNot) {
  const Call call{"improc.sobel",
                  {{"image", random_array(Spec::array(DType::uint8, {600, 700}))}},
                  Attributes::group({{"axis", "x"}})};
  Settings settings;
  settings.device = "opencl";
  auto on_device = std::make_unique<Analyser>(registry(), settings);
  const Analyser anywhere(registry());
  const std::vector<std::int16_t> expected = elements_of<std::int16_t>(on_device->run(call));
  anywhere.run(call);

  EXPECT_TRUE(holds_in_a_fork([&] {
    const bool refused = throws(Status::device_failed, "forked", [&] { on_device->run(call); });
    on_device.reset();
    return refused && elements_of<std::int16_t>(anywhere.run(call)) == expected;
  }));
  EXPECT_EQ(elements_of<std::int16_t>(on_device->run(call)), expected);
}

}  // namespace
}  // namespace plenor::test
