// A host in C++: lists what there is, and runs an operation on its own pixels.
#include <cstdio>
#include <plenor/acc/image.hpp>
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
  pixels[24 * 64 + 32] = 100;
  const Image2D image = Image2D::wrap(pixels.data(), 48, 64);
  const Image2D edges(DType::int16, 48, 64);

  const Analyser analyser(registry);
  const Call sobel{"improc.sobel", {{"image", image}}, Attributes::group({{"axis", "x"}})};
  Observer observer;
  compute(analyser, {sobel, {{"", edges}}}, observer);
  std::printf("slope: %d\n", edges.reader<std::int16_t>()(24, 31));
} catch (const plenor::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
