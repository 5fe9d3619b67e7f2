// Sweeps that need thousands of calls. test_filters.py compares the filters with outside oracles.
#include "plenor/plugin/entry.hpp"
#include "plenor/plugin/stencil.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

struct Filter {
  const char* name;
  Attributes parameters;
  int levels = 0;  ///< by which a device may differ from the host
};

/// All on bytes, and with the builds that test_filters.py also makes.
std::vector<Filter> filters() {
  const auto with = [](const char* name, const char* value) {
    return Attributes::group({{name, value}});
  };
  return {{"sobel", with("axis", "x")},
          {"gaussian", with("sigma", "1.2"), 1},
          {"box", with("size", "9x6"), 1},
          {"convolve", with("weights", "0.1,0.2;0.3,0;0.1,0.3"), 1},
          {"median", with("size", "3")},
          {"median", with("size", "5")},
          {"median", with("size", "2x4")},
          {"median", with("size", "15x13")},
          {"erode", with("size", "8x7").set("shape", "ellipse")},
          {"dilate", with("size", "3x2")},
          {"resize", with("scale", "1.7").set("method", "cubic"), 1},
          {"resize", with("scale", "0.4").set("method", "area"), 1}};
}

std::vector<int> run(Settings settings, const Shape& tile, const Call& call) {
  settings.tile = tile;
  const Value result = Analyser(registry(), settings).run(call);
  if (result.dtype() == DType::int16) {
    const auto pixels = elements_of<std::int16_t>(result);
    return {pixels.begin(), pixels.end()};
  }
  const auto pixels = elements_of<std::uint8_t>(result);
  return {pixels.begin(), pixels.end()};
}

void expect_agreement(const Filter& filter, const Call& call, const std::vector<Shape>& tiles) {
  const Shape& shape = call.arguments[0].value.shape();
  SCOPED_TRACE(concat(call.operation, call.parameters, " of ", shape));
  const std::vector<int> reference = run(on_host(), {1000}, call);
  for (const Settings& settings : every_device()) {
    SCOPED_TRACE(describe(settings));
    const std::vector<int> whole = run(settings, {1000}, call);
    const auto close = [&](int a, int b) { return std::abs(a - b) <= filter.levels; };
    EXPECT_TRUE(std::equal(whole.begin(), whole.end(), reference.begin(), reference.end(), close));
    for (const Shape& tile : tiles) {
      EXPECT_TRUE(run(settings, tile, call) == whole) << "in tiles of " << to_string(tile);
    }
  }
}

Call call_of(const Filter& filter, const Shape& shape, const char* border) {
  Call call{concat("improc.", filter.name),
            {{"image", random_array(Spec::array(DType::uint8, shape))}},
            filter.parameters};
  call.parameters.set("border", border);
  return call;
}

TEST(Filters, TiledEqualsWholeUnderEveryBorderRule) {
  for (const Filter& filter : filters()) {
    for (const char* border : plugin::border_names) {
      if (filter.name == std::string("resize") && border == std::string("valid")) continue;
      expect_agreement(filter, call_of(filter, {17, 139}, border), {{1, 139}, {7, 33}, {16, 70}});
      expect_agreement(filter, call_of(filter, {2, 14, 23, 3}, border), {{1, 9, 11, 2}});
    }
  }
}

TEST(Filters, WorkOnImagesSmallerThanTheirWindows) {
  for (const Filter& filter : filters()) {
    for (const char* border : {"reflect", "replicate", "zero"}) {
      for (const Shape& shape : {Shape{1, 1}, {1, 5}, {5, 1}, {2, 2}, {3, 4}}) {
        expect_agreement(filter, call_of(filter, shape, border), {{1}});
      }
    }
  }
}

TEST(Filters, TiledEqualsWholeAcrossPlanes) {
  for (Filter filter : filters()) {
    if (filter.name == std::string("sobel")) continue;
    filter.parameters.set("3d", true);
    if (filter.parameters.has("size")) filter.parameters.set("size_z", 2);
    for (const char* border : {"reflect", "zero"}) {
      expect_agreement(filter, call_of(filter, {2, 5, 6, 9}, border), {{1, 1, 4, 5}, {2, 3, 6, 9}});
    }
  }
}

TEST(Filters, KeepOrScaleThePixelSize) {
  const Attributes attributes =
      Attributes::group({{"pixel_size", Attributes::group({{"x", 0.5}, {"y", 2.0}})},
                         {"coordinates", Attributes::group({{"z", std::vector{1.0, 2.0, 3.0}}})}});
  const Value stack = random_array(Spec::array(DType::uint8, {3, 8, 10}, "ZYX", attributes));
  const auto after = [&](const char* operation, const Attributes& parameters) {
    return Analyser(registry(), on_host()).run({operation, {{"image", stack}}, parameters}).spec();
  };
  const Spec inner = after("improc.box", Attributes::group({{"border", "valid"}, {"3d", true}}));
  EXPECT_EQ(inner.shape, Shape({1, 6, 8}));
  EXPECT_EQ(inner.attributes["pixel_size"], attributes["pixel_size"]);
  EXPECT_EQ(inner.attributes["coordinates"]["z"].reals(), std::vector{2.0});
  const Spec resized = after("improc.resize", Attributes::group({{"size", "5x16"}}));
  EXPECT_EQ(resized.attributes["pixel_size"], Attributes::group({{"x", 1.0}, {"y", 1.0}}));
}

/// 50,000² bytes that exist only when read. Each depends on all of its 64-bit offset.
class HugeImage : public Storage {
 public:
  static constexpr Index side = 50'000;
  static std::uint8_t at(Index y, Index x) { return (y * side + x) * 7919 % 251; }

  void read(const Region& region, void* data) const override {
    auto* next = static_cast<std::uint8_t*>(data);
    for_each_position(region, 2, [&](const Shape& place) { *next++ = at(place[0], place[1]); });
  }
};

TEST(Filters, MedianIsRightBeyondTwoBillionPixels) {
  const Value image(Spec::array(DType::uint8, {HugeImage::side, HugeImage::side}),
                    std::make_shared<HugeImage>());
  const Region corner{{HugeImage::side - 4, HugeImage::side - 100}, {4, 100}};
  std::vector<std::uint8_t> expected;
  for_each_position(corner, 2, [&](const Shape& place) {
    std::vector<std::uint8_t> window;
    for_each_position({{place[0] - 1, place[1] - 1}, {3, 3}}, 2, [&](const Shape& near) {
      const Index last = HugeImage::side - 1;
      window.push_back(HugeImage::at(std::min(near[0], last), std::min(near[1], last)));
    });
    std::sort(window.begin(), window.end());
    expected.push_back(window[4]);
  });
  for (const Settings& settings : every_device()) {
    const Analyser analyser(registry(), settings);
    Observer observer;
    std::vector<std::uint8_t> result(expected.size());
    analyser.read(analyser.plan({"improc.median", {{"image", image}}}, observer).front(), corner,
                  result.data(), observer);
    EXPECT_EQ(result, expected) << describe(settings);
  }
}

/// A stranger's whole operation.
void add_emboss(plugin::Plugin& plugin) {
  OperationDescriptor descriptor;
  descriptor.name = "stranger.emboss";
  descriptor.summary = "Light the image from one corner";
  descriptor.inputs = {{"image", "Any image"}};
  descriptor.outputs = {{"result", "The relief"}};
  descriptor.parameters = {plugin::border_parameter()};
  plugin.add({descriptor, [](plugin::Job& job) {
                const plugin::Value image = job.input("image");
                const plugin::Neighbourhood around{plugin::Halo::of(3, 3), plugin::border_of(job)};
                job.set_output("result",
                               job.add<plugin::PixelStencil>(
                                   {image}, image, around, DType::int16,
                                   "return value[0] * at(1, 0) - at(-1, -1);", std::vector{2.0F}));
              }});
}

TEST(PixelStencil, TilesLikeTheShippedFilters) {
  const plugin::Plugin stranger("stranger", add_emboss);
  Registry extended;
  extended.add(*stranger.get(), "stranger");
  Settings settings;
  settings.tile = {1, 5, 7, 2};
  const Filter same{"convolve", Attributes::group({{"weights", "-1,0,0;0,0,2;0,0,0"},
                                                   {"correlate", true},
                                                   {"dtype", "int16"}})};
  for (const char* border : plugin::border_names) {
    const Call shipped = call_of(same, {2, 11, 19, 3}, border);
    const Call own{"stranger.emboss", shipped.arguments, Attributes::group({{"border", border}})};
    EXPECT_EQ(elements_of<std::int16_t>(Analyser(extended, settings).run(own)),
              elements_of<std::int16_t>(Analyser(registry(), on_host()).run(shipped)))
        << border;
  }
}

}  // namespace
}  // namespace plenor::test
