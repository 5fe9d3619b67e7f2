#include "plenor/plugin/entry.hpp"
#include "plenor/plugin/point.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

/// Plans calls one on another: left pending, so that they fuse, or each computed apart.
struct Chain {
  Chain(const Settings& settings, bool each_apart, const Registry& plugins = registry())
      : analyser(plugins, settings), apart(each_apart) {}

  Value operator()(const char* operation, std::vector<Argument> inputs,
                   Attributes parameters = {}) {
    const Value planned =
        analyser.plan({operation, std::move(inputs), std::move(parameters)}, observer).front();
    return apart ? load(planned) : planned;
  }
  Value with(const char* operation, const Value& a, double number) {
    return (*this)(operation, {{"a", a}}, Attributes::group({{"value", number}}));
  }
  Value load(const Value& value) { return analyser.load(value, observer); }

  Analyser analyser;
  Observer observer;
  bool apart;
};

Value noise(DType dtype, const Shape& shape, std::uint64_t seed = 0) {
  return random_array(Spec::array(dtype, shape), seed);
}

TEST(Fusion, AChainOfPointStepsIsOneLaunchThatRoundsAndSaturatesAtEachStep) {
  const Value stack = noise(DType::uint8, {5, 19, 37}, 1);
  const Value dark = noise(DType::uint8, {19, 37}, 2);
  const auto run = [&](Chain& chain) {
    const Value dimmed = chain.with("improc.multiply", dark, 0.5);
    const Value signal = chain("improc.subtract", {{"a", stack}, {"b", dimmed}});
    const Value bright = chain.with("improc.multiply", signal, 2.5);
    return elements_of<std::uint8_t>(
        chain.load(chain("improc.subtract", {{"a", bright}, {"b", signal}})));
  };
  std::vector<std::uint8_t> expected = elements_of<std::uint8_t>(stack);
  const std::vector<std::uint8_t> darks = elements_of<std::uint8_t>(dark);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double signal = std::max(0.0, expected[i] - std::rint(darks[i % darks.size()] * 0.5));
    expected[i] = static_cast<std::uint8_t>(std::min(255.0, std::rint(signal * 2.5)) - signal);
  }
  for (const Settings& settings : every_device()) {
    SCOPED_TRACE(describe(settings));
    const Index on_device = settings.device == "host" ? 0 : 1;
    Chain fused(settings, false);
    Chain apart(settings, true);
    EXPECT_EQ(run(fused), expected);
    EXPECT_EQ(run(apart), expected);
    EXPECT_EQ(fused.observer.launches, on_device);
    EXPECT_EQ(apart.observer.launches, 4 * on_device);
  }
}

TEST(Fusion, StepsInSingleAndDoublePrecisionKeepTheirOwn) {
  const Value image = noise(DType::float32, {19, 37});
  const auto run = [&](Chain& chain) {
    const Value scaled = chain.with("improc.multiply", image, 1e9 / 3);
    const Value whole = chain("improc.add", {{"a", scaled}},
                              Attributes::group({{"value", 0.3}, {"dtype", "int32"}}));
    return elements_of<std::int32_t>(chain.load(chain.with("improc.add", whole, 1)));
  };
  Chain apart(on_host(), true);
  for (const Settings& settings : every_device()) {
    Chain fused(settings, false);
    EXPECT_EQ(run(fused), run(apart)) << describe(settings);
  }
}

TEST(Fusion, AChainTooLongOrWideForOneKernelIsSplit) {
  const auto run = [](Chain& chain) {
    Value total = noise(DType::float32, {7, 9});
    for (std::uint64_t i = 1; i < 12; ++i) {
      total = chain("improc.add", {{"a", total}, {"b", noise(DType::float32, {7, 9}, i)}});
    }
    for (int i = 0; i < 80; ++i) total = chain("improc.add", {{"a", total}, {"b", total}});
    return elements_of<float>(chain.load(total));
  };
  Chain fused(on_host(), false);
  Chain apart(on_host(), true);
  EXPECT_EQ(run(fused), run(apart));
}

TEST(Fusion, ANewNumberOrSizeNeedsNoNewBuild) {
  const auto kernel_for = [](double gain, const Shape& shape) {
    const Attributes numbers = Attributes::group({{"gain", gain}});
    return plugin::kernel_text(
        {{{DType::uint8, shape, {0, 1}}},
         {{"a * gain", {{"a", false, 0}}, numbers, DType::float32, DType::uint8, {}}}},
        shape);
  };
  EXPECT_EQ(kernel_for(0.5, {3, 5}), kernel_for(7, {480, 640}));
}

TEST(Fusion, AStrangersOperationJoinsTheShippedOnes) {
  const plugin::Plugin acme("acme", [](plugin::Plugin& offers) {
    OperationDescriptor invert;
    invert.name = "acme.invert";
    invert.summary = "Subtracts each pixel from white";
    invert.parameters = {Parameter::real("white", "The brightest value").by_default(255)};
    offers.add(plugin::point_operation(invert, "white - image",
                                       [](auto image, auto white) { return white - image; }));
  });
  Registry plugins;
  plugins.add(*acme.get(), "acme");
  const Value image = array_of<std::uint8_t>({1, 3}, {0, 100, 200});
  for (const Settings& settings : every_device()) {
    Chain chain(settings, false, plugins);
    const Value result = chain("acme.invert", {{"image", chain.with("improc.add", image, 100)}});
    EXPECT_EQ(elements_of<std::uint8_t>(chain.load(result)),
              (std::vector<std::uint8_t>{155, 55, 0}));
    EXPECT_LE(chain.observer.launches, 1);
  }
}

TEST(Extensions, APassThatTheDeviceCannotRunRunsOnTheHost) {
  struct Demanding : plugin::Pass {
    plugin::Layout layout() const override {
      plugin::Layout layout;
      layout.domain = {1};
      layout.has_device_map = true;
      layout.extension = "cl_none_has_this";
      layout.outputs = {{Spec::array(DType::uint8, {1})}};
      return layout;
    }
    void map_host(plugin::Tile& tile) const override { *tile.output().data<std::uint8_t>() = 7; }
  };
  for (const Settings& settings : every_device()) {
    Chain chain(settings, false);
    const Value made =
        chain.analyser.add_pass(std::make_unique<Demanding>(), {}, chain.observer).front();
    EXPECT_EQ(elements_of<std::uint8_t>(chain.load(made)).front(), 7);
  }
}

}  // namespace
}  // namespace plenor::test
