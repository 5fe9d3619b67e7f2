#include <thread>

#include "plenor/acc/map_reduce.hpp"
#include "plenor/math/random.hpp"
#include "probes.hpp"

namespace plenor::test {
namespace {

/// Calls `check(analyser, image)` on every device, and on the host with a device, for seeded odd
/// sizes and tilings.
void sweep(const std::function<void(const Analyser&, const Value&)>& check) {
  std::vector<Settings> all = every_device();
  all.push_back(on_host());
  all.back().device = "0,1";
  Random random(7);
  for (Settings settings : all) {
    for (int round = 0; round < 12; ++round) {
      const Value image =
          probe_image(random.integer(1, 3 * round + 1), random.integer(1, 3 * round + 1), round);
      settings.tile = round % 4 == 3 ? Shape() : Shape{random.integer(1, 9), random.integer(1, 40)};
      SCOPED_TRACE(concat(describe(settings), ", image ", image.shape()));
      check(Analyser(probe_registry(), settings), image);
    }
  }
}

TEST(Analyser, PlacesTilesWithTheirHalos) {
  sweep([](const Analyser& analyser, const Value& image) {
    EXPECT_EQ(pixels_of(analyser.run(probe("probe.spread", image, {{"reach", 3}}))),
              spread_of(pixels_of(image), image.shape()[1], 3));
  });
}

TEST(Analyser, SumsOverChunksAndOverTiles) {
  sweep([](const Analyser& analyser, const Value& image) {
    for (const char* by : {"chunks", "adding"}) {
      EXPECT_EQ(pixels_of(analyser.run(probe("probe.columns", image, {{"by", by}}))),
                column_sums(pixels_of(image), image.shape()[1]));
    }
  });
}

TEST(Analyser, ReducesAndAppendsInTileOrder) {
  sweep([](const Analyser& analyser, const Value& image) {
    Observer observer;
    Call call = probe("probe.survey", image);
    call.outputs = {"negatives", "largest"};
    const std::vector<Value> outputs = analyser.plan(call, observer);
    const Pixels pixels = pixels_of(image);
    std::vector<std::int64_t> negatives;
    std::copy_if(pixels.begin(), pixels.end(), std::back_inserter(negatives),
                 [](int p) { return p < 0; });
    EXPECT_EQ(analyser.load(outputs[0], observer).content()["value"].integers(), negatives);
    EXPECT_EQ(pixels_of(analyser.load(outputs[1], observer))[0],
              *std::max_element(pixels.begin(), pixels.end()));
  });
}

TEST(Analyser, PullsTilesThroughAChainOfUnequalGrains) {
  sweep([](const Analyser& analyser, const Value& image) {
    Observer observer;
    Value chain = image;
    Pixels expected = pixels_of(image);
    for (const int grain : {4, 1, 3}) {
      chain = analyser.plan(probe("probe.spread", chain, {{"grain", grain}}), observer).front();
      expected = spread_of(expected, image.shape()[1], 1);
    }
    EXPECT_EQ(pixels_of(analyser.run(probe("probe.columns", chain))),
              column_sums(expected, image.shape()[1]));
    const Region corner{{image.shape()[0] - 1, image.shape()[1] - 1}, {1, 1}};
    std::int32_t last = 0;
    analyser.read(chain, corner, &last, observer);
    EXPECT_EQ(last, expected.back());
  });
}

TEST(Analyser, KeepsKernelsOnTheDeviceBeforeALighterStepThatHasNone) {
  const Analyser analyser(probe_registry(), every_device()[1]);
  Observer observer;
  const Value image = probe_image(9, 5);
  const Value spread = analyser.plan(probe("probe.twice", image), observer).front();
  const Value largest = analyser.plan(probe("probe.survey", spread), observer).front();
  const Pixels expected = spread_of(spread_of(pixels_of(image), 5, 1), 5, 1);
  EXPECT_EQ(pixels_of(analyser.load(largest, observer))[0],
            *std::max_element(expected.begin(), expected.end()));
  EXPECT_EQ(observer.launches, 2);
}

TEST(Analyser, HoldsAResultInTheMiddleOfAVeryLongChain) {
  const Analyser analyser(probe_registry(), on_host());
  Observer observer;
  Value chain = probe_image(3, 5);
  const Pixels expected = pixels_of(chain);
  for (int step = 0; step < 100; ++step) {
    chain = analyser.plan(probe("probe.spread", chain, {{"reach", 3}}), observer).front();
  }
  EXPECT_EQ(pixels_of(analyser.load(chain, observer)), expected);
}

TEST(Analyser, StaysInsideATinyBudgetBySpilling) {
  const Value image = probe_image(301, 257);
  const Pixels expected = spread_of(spread_of(pixels_of(image), 257, 1), 257, 1);
  for (Settings settings : every_device()) {
    settings.memory = 40'000;
    SCOPED_TRACE(describe(settings));
    const Analyser analyser(probe_registry(), settings);
    Observer observer;
    const Value kept =
        analyser.keep(analyser.plan(probe("probe.twice", image), observer).front(), observer);
    EXPECT_FALSE(kept.storage()->in_memory());
    EXPECT_EQ(pixels_of(kept), expected);
    EXPECT_EQ(pixels_of(analyser.run(probe("probe.columns", kept))), column_sums(expected, 257));
    EXPECT_GT(analyser.peak_memory(), 0U);
    EXPECT_LE(analyser.peak_memory(), settings.memory);
  }
}

TEST(Analyser, AddsIntoASumThatIsLargerThanTheBudget) {
  Settings settings = on_host();
  settings.memory = 20'000;
  const Analyser analyser(probe_registry(), settings);
  const Value image = probe_image(5, 40'001);
  Observer observer;
  const Value sums = analyser.keep(
      analyser.plan(probe("probe.columns", image, {{"by", "adding"}}), observer).front(), observer);
  EXPECT_FALSE(sums.storage()->in_memory());
  EXPECT_EQ(pixels_of(sums), column_sums(pixels_of(image), 40'001));
}

TEST(Analyser, SaysHowMuchTheSmallestTileNeeds) {
  Settings settings = every_device()[2];
  settings.memory = 100;
  const Analyser analyser(probe_registry(), settings);
  EXPECT_TRUE(throws(Status::out_of_memory, "raise --memory", [&] {
    analyser.run(probe("probe.spread", probe_image(900, 9), {{"reach", 400}}));
  }));
}

TEST(Analyser, MapsAndReducesAListOfRegions) {
  Settings settings = on_host();
  settings.tile = {2, 3};
  const Analyser analyser(probe_registry(), settings);
  const Value ones = array_of({9, 11}, Pixels(99, 1));
  const auto count = [](const plugin::Block& block) {
    return std::count(block.data<int>(), block.data<int>() + block.region.volume(), 1);
  };
  Observer observer;
  EXPECT_EQ(map_reduce(analyser, ones, {}, count, std::plus<>(), observer), 99);
  EXPECT_EQ(map_reduce(analyser, ones, {{{1, 1}, {5, 7}}, {{8, 0}, {1, 4}}}, count, std::plus<>(),
                       observer),
            39);
  EXPECT_TRUE(throws(Status::wrong_call, "outside", [&] {
    map_reduce(analyser, ones, {{{8, 8}, {2, 2}}}, count, std::plus<>(), observer);
  }));
}

TEST(Analyser, ReportsRisingProgressAndPreviews) {
  Settings settings = on_host();
  settings.tile = {3, 100};
  const Analyser analyser(probe_registry(), settings);
  Observer observer;
  std::vector<double> fractions;
  std::vector<Value> previews;
  observer.on_progress = [&](const std::string&, double fraction) {
    fractions.push_back(fraction);
  };
  observer.on_preview = [&](const std::string&, const Value& value) { previews.push_back(value); };
  const Value image = probe_image(30, 7);
  const Value result =
      analyser.load(analyser.plan(probe("probe.twice", image), observer).front(), observer);
  EXPECT_EQ(fractions.size(), 11U);
  EXPECT_TRUE(std::is_sorted(fractions.begin(), fractions.end()));
  EXPECT_EQ(fractions.back(), 1);
  EXPECT_EQ(pixels_of(analyser.load(previews.at(0), observer)), spread_of(pixels_of(image), 7, 1));
  EXPECT_EQ(result.spec().attributes["made_by"]["operation"].text(), "probe.twice");
}

TEST(Analyser, ShowsASumWhileItFillsIn) {
  Settings settings = on_host();
  settings.tile = {1, 100};
  const Analyser analyser(probe_registry(), settings);
  Observer observer;
  std::vector<Value> sums;
  observer.on_partial_sum = [&](const Value& sum) { sums.push_back(sum); };
  const Value image = array_of({2, 3}, Pixels{1, 2, 3, 10, 20, 30});
  const Call call = probe("probe.columns", image, {{"by", "adding"}});
  EXPECT_EQ(pixels_of(analyser.load(analyser.plan(call, observer).front(), observer)),
            (Pixels{11, 22, 33}));
  EXPECT_EQ(pixels_of(sums.at(0)), (Pixels{1, 2, 3}));
}

TEST(Analyser, CancelsAMapThatWouldNeverEnd) {
  const Analyser analyser(probe_registry(), on_host());
  Observer observer;
  observer.on_progress = [&](const std::string&, double fraction) {
    if (fraction > 0) observer.cancel();
  };
  const Value endless =
      analyser.plan(probe("probe.faulty", probe_image(4, 4), {{"fault", "endless"}}), observer)
          .front();
  EXPECT_TRUE(throws(Status::cancelled, "interrupted", [&] { analyser.load(endless, observer); }));
}

TEST(Analyser, NamesWhatAPluginDidWrong) {
  Settings settings = every_device()[1];
  settings.memory = 1 << 20;
  settings.tile = {1};
  const Analyser analyser(probe_registry(), settings);
  const auto with = [&](const char* fault) {
    return [&, fault] {
      analyser.run(probe("probe.faulty", probe_image(9, 2), {{"fault", fault}}));
    };
  };
  EXPECT_TRUE(throws(Status::failed, "the last tile broke", with("exception")));
  EXPECT_TRUE(throws(Status::failed, "the footprint of the pass 'probing'", with("footprint")));
  EXPECT_TRUE(throws(Status::failed, "did not make its output", with("silence")));
  EXPECT_TRUE(throws(Status::failed, "without end", with("recursion")));
  EXPECT_TRUE(throws(Status::failed, "undeclared_name", with("kernel")));
  EXPECT_TRUE(throws(Status::out_of_memory, "budget", with("greed")));
  EXPECT_TRUE(throws(Status::device_failed, "cannot run on host", [] {
    Analyser(probe_registry(), on_host())
        .run(probe("probe.faulty", probe_image(1, 1), {{"fault", "kernel"}}));
  }));
}

TEST(Analyser, ServesManyThreadsAtOnce) {
  const Analyser analyser(probe_registry(), every_device()[1]);
  std::vector<std::thread> threads(8);
  for (std::size_t number = 0; number < threads.size(); ++number) {
    threads[number] = std::thread([&, number] {
      const Value image = probe_image(33, 17, number);
      for (int round = 0; round < 20; ++round) {
        EXPECT_EQ(pixels_of(analyser.run(probe("probe.spread", image))),
                  spread_of(pixels_of(image), 17, 1));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Analyser, StreamsToFilesInAnyOrderAndInRows) {
  const Folder folder;
  const Value image = probe_image(101, 67);
  for (Settings settings : every_device()) {
    settings.memory = 60'000;
    const Analyser analyser(probe_registry(), settings);
    Observer observer;
    const Value result = analyser.plan(probe("probe.spread", image), observer).front();
    analyser.save({{folder / "a.npy", "", result}, {folder / "a.tif", "", result}}, {}, observer);
    for (const char* name : {"a.npy", "a.tif"}) {
      const Value stored = analyser.files().open(folder / name, {}, observer).value;
      EXPECT_EQ(pixels_of(stored), spread_of(pixels_of(image), 67, 1)) << name;
    }
  }
}

TEST(Analyser, WritesNoFileIfAnyOutputFails) {
  const Folder folder;
  const std::string old = folder.write("old.npy", "as it was");
  const Analyser analyser(probe_registry(), on_host());
  Observer observer;
  const Value image = probe_image(9, 9);
  const Value broken =
      analyser.plan(probe("probe.faulty", image, {{"fault", "exception"}}), observer).front();
  EXPECT_TRUE(throws(Status::failed, "broke", [&] {
    analyser.save({{old, "", image}, {folder / "new.npy", "", broken}}, {}, observer);
  }));
  EXPECT_EQ(folder.entries(), std::vector<std::string>{"old.npy"});
  EXPECT_EQ(std::filesystem::file_size(old), 9U);
}

}  // namespace
}  // namespace plenor::test
