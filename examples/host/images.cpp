// images STACK: counts the pixels of a 16-bit stack that are brighter than the blurred centre of
// its middle plane. The file may be larger than memory.
#include <cstdio>
#include <plenor/acc/map_reduce.hpp>

int main(int count, char** words) try {
  using namespace plenor;
  if (count != 2) refuse("name a file that holds a stack");
  const Registry registry;
  const Analyser analyser(registry);
  Observer observer;

  const Image3D stack(analyser.files().open(words[1], {}, observer).value);
  const Image2D middle = stack.layer(stack.depth() / 2);
  const Call blur{"improc.gaussian", {{"image", middle}}, Attributes::group({{"sigma", 2}})};
  const Image2D smooth(analyser.run(blur));
  const int level = smooth.reader<std::uint16_t>()(smooth.height() / 2, smooth.width() / 2);

  const auto count_bright = [&](const View<const std::uint16_t>& tile) {
    return std::count_if(tile.begin(), tile.end(), [&](int pixel) { return pixel > level; });
  };
  const Index bright = map_reduce<std::uint16_t>(analyser, stack, count_bright, std::plus<>());
  std::printf("%lld pixels are above %d\n", static_cast<long long>(bright), level);
} catch (const plenor::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
