// A host: runs an operation on its own memory, without a copy, and reads the result.
#include <cstdio>
#include <plenor/acc/analyser.hpp>
#include <plenor/acc/image.hpp>

int main() {
  using namespace plenor;
  try {
    const Registry registry;
    const Analyser analyser(registry);

    std::vector<std::uint8_t> pixels(480 * 640);
    pixels[240 * 640 + 320] = 100;
    const Value image = Value::wrap(Spec::array(DType::uint8, {480, 640}), pixels.data());

    const Call sobel{"improc.sobel", {{"image", image}}, Attributes::group({{"axis", "x"}})};
    const Image2D edges(analyser.run(sobel));
    std::printf("%d\n", edges.reader<std::int16_t>()(240, 319));
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
