#include "probes.hpp"

namespace plenor::test {
namespace {

struct Recorder : Observer {
  Recorder() {
    on_message = [this](Level level, const std::string& message) {
      if (level == Level::warning) warnings += message + '\n';
    };
  }
  bool heard(const char* words) const { return warnings.find(words) != std::string::npos; }
  std::string warnings;
};

Pixels computed(const Analyser& analyser, const Call& call, Observer& observer) {
  return pixels_of(analyser.load(analyser.plan(call, observer).front(), observer));
}

Settings on(const char* device) {
  Settings settings;
  settings.device = device;
  settings.tile = {16, 64};
  return settings;
}

TEST(Recovery, ATileThatRunsOutOfMemoryIsDoneInPiecesHoweverItCombines) {
  const Value image = probe_image(53, 41);
  const Pixels pixels = pixels_of(image);
  for (Settings settings : every_device()) {
    SCOPED_TRACE(describe(settings));
    settings.tile = {32, 64};
    const Analyser analyser(probe_registry(), settings);
    Recorder listener;
    EXPECT_EQ(computed(analyser, probe("probe.spread", image, {{"most", 150}}), listener),
              spread_of(pixels, 41, 1));
    EXPECT_TRUE(listener.heard("done in pieces")) << listener.warnings;
    for (const char* by : {"chunks", "adding"}) {
      EXPECT_EQ(
          computed(analyser, probe("probe.columns", image, {{"by", by}, {"most", 90}}), listener),
          column_sums(pixels, 41));
    }

    Call survey = probe("probe.survey", image, {{"most", 100}});
    survey.outputs = {"largest", "negatives"};
    const std::vector<Value> results = analyser.plan(survey, listener);
    EXPECT_EQ(pixels_of(analyser.load(results[0], listener)).front(),
              *std::max_element(pixels.begin(), pixels.end()));
    std::vector<std::int64_t> negatives;
    std::copy_if(pixels.begin(), pixels.end(), std::back_inserter(negatives),
                 [](int pixel) { return pixel < 0; });
    EXPECT_EQ(analyser.load(results[1], listener).content()["value"].integers(), negatives);
  }
}

TEST(Recovery, MemoryThatNoPieceFitsEndsTheJobWithoutAWarning) {
  Recorder listener;
  const Analyser analyser(probe_registry(), on("host"));
  const Call call = probe("probe.spread", probe_image(20, 20), {{"most", 0}});
  EXPECT_TRUE(
      throws(Status::out_of_memory, "no room", [&] { computed(analyser, call, listener); }));
  EXPECT_EQ(listener.warnings, "");
}

TEST(Recovery, AFailedDevicesTilesGoToTheHostAndItGetsNoMore) {
  const Value image = probe_image(99, 70);
  for (const char* devices : {"all", "1,0"}) {
    const Analyser analyser(probe_registry(), on(devices));
    const Call call = probe("probe.columns", image, {{"by", "adding"}, {"failing_row", 0}});
    Recorder first;
    EXPECT_EQ(computed(analyser, call, first), column_sums(pixels_of(image), 70));
    if (first.launches == 0) continue;  // the host had done it all before the device began
    EXPECT_TRUE(first.heard("it fell off the bus); its tiles go to host")) << first.warnings;

    Recorder second;
    EXPECT_EQ(computed(analyser, call, second), column_sums(pixels_of(image), 70));
    EXPECT_EQ(second.launches, 0);
  }
}

TEST(Recovery, ADeviceThatWasAskedForIsNotReplacedByTheHost) {
  const Value image = probe_image(99, 70);
  const Analyser analyser(probe_registry(), on("opencl"));
  EXPECT_TRUE(throws(Status::device_failed, "it fell off the bus", [&] {
    analyser.run(probe("probe.spread", image, {{"failing_row", 50}}));
  }));
  EXPECT_EQ(pixels_of(analyser.run(probe("probe.spread", image))),
            spread_of(pixels_of(image), 70, 1));
}

TEST(Holding, AnArrayOnADeviceServesLaterPassesAndReadsBackByRegion) {
  const Value image = probe_image(37, 29);
  const Pixels once = spread_of(pixels_of(image), 29, 1);
  for (const Shape& tile : {Shape(), Shape{5, 7}}) {
    Settings settings = on("opencl");
    settings.kernels = "gpu";
    settings.tile = tile;
    const Analyser analyser(probe_registry(), settings);
    Observer observer;
    const auto held = [&](const Call& call) {
      return analyser.hold(analyser.plan(call, observer).front(), observer);
    };
    const Value first = held(probe("probe.spread", analyser.hold(image, observer)));
    EXPECT_EQ(first.storage()->address(Region::whole(first.shape())), nullptr);
    const Analyser later(probe_registry(), settings);
    const Value second =
        later.hold(later.plan(probe("probe.spread", first), observer)[0], observer);
    // Whole tiles touch no working memory, so nothing went through the host.
    if (tile.rank() == 0) {
      EXPECT_EQ(later.peak_memory(), 0);
    }
    EXPECT_EQ(pixels_of(second), spread_of(once, 29, 1));
    for (const char* by : {"chunks", "adding"}) {
      EXPECT_EQ(pixels_of(held(probe("probe.columns", first, {{"by", by}}))),
                column_sums(once, 29));
    }
    Pixels corner(4);
    first.read({{35, 27}, {2, 2}}, corner.data());
    EXPECT_EQ(corner, (Pixels{once[1042], once[1043], once[1071], once[1072]}));
  }
}

}  // namespace
}  // namespace plenor::test
