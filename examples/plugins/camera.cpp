// A source of live frames: `plenor cpi.live noise:2000 ...` takes 2000 frames of random light.
// A real one asks its camera's library where this one draws numbers.
#include <plenor/math/random.hpp>
#include <plenor/plugin/entry.hpp>
#include <plenor/plugin/source.hpp>

using namespace plenor;
using namespace plenor::plugin;

class Camera : public Feed {
 public:
  explicit Camera(const FileRequest& request)
      : count_(parse_number<Index>(request.path.substr(6)).value_or(0)),
        random_(request.options["noise_seed"].integer()) {
    if (count_ < 1) refuse("the address is noise:COUNT");
    frame = Spec::array(DType::uint8, {8, 16});
  }

  Delivery next(const Region& /*wanted*/, double /*seconds*/) override {
    for (std::uint8_t& pixel : pixels_) pixel = random_.bits() % 4;
    const Region one{{number_++, 0, 0}, {1, 8, 16}};
    return {one, pixels_.data(), number_ == count_ ? Flow::ended : Flow::flowing};
  }

 private:
  Index count_;
  Index number_ = 0;
  Random random_;
  std::array<std::uint8_t, 8 * 16> pixels_{};
};

PLENOR_PLUGIN("camera", plugin) {
  Source source;
  source.descriptor = {"noise",
                       "Frames of random light",
                       "noise:COUNT",
                       {Parameter::integer("noise_seed", "Picks the light").by_default(0)}};
  source.probe = [](const std::string& address) {
    return address.rfind("noise:", 0) == 0 ? 100 : 0;
  };
  source.open = [](const FileRequest& request) -> std::unique_ptr<Feed> {
    return std::make_unique<Camera>(request);
  };
  plugin.add(offer(source));
}
