// A host in C++: lists what there is, and runs an operation from and into its own memory.
#include <cstdio>
#include <plenor/acc/run.hpp>

int main() try {
  using namespace plenor;
  const Registry registry;
  for (const auto& accelerator : registry.devices().accelerators) {
    std::printf("device: %s\n", accelerator->device().name);
  }
  for (const OperationEntry& entry : registry.operations()) {
    std::printf("operation: %s\n", entry.descriptor.name.c_str());
  }

  std::vector<std::uint8_t> pixels(48 * 64);
  std::vector<std::int16_t> slopes(48 * 64);
  pixels[24 * 64 + 32] = 100;
  const Value image = Value::wrap(Spec::array(DType::uint8, {48, 64}), pixels.data());
  const Value edges = Value::wrap(Spec::array(DType::int16, {48, 64}), slopes.data());

  const Analyser analyser(registry);
  const Call sobel{"improc.sobel", {{"image", image}}, Attributes::group({{"axis", "x"}})};
  Observer observer;
  compute(analyser, {sobel, {{"", edges}}}, observer);
  std::printf("slope: %d\n", slopes[24 * 64 + 31]);
} catch (const plenor::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
