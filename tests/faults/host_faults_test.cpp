// What a long-lived host puts the library through.
#include <clocale>
#include <fstream>
#include <locale>
#include <thread>

#include "plenor/abi/text_file.hpp"
#include "plenor/core/system.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

namespace fs = std::filesystem;

std::string bytes_of(const Value& value) {
  if (value.spec().kind != Kind::array) return to_string(value.content());
  std::string bytes(value.spec().bytes(), '\0');
  value.read(Region::whole(value.shape()), bytes.data());
  return bytes;
}

void save(const Analyser& analyser, const Value& value, const std::string& path,
          const Attributes& options = {}) {
  Observer observer;
  analyser.save({{path, "", value}}, options, observer);
}

Value open(const Analyser& analyser, const std::string& path) {
  Observer observer;
  return analyser.files().open(path, {}, observer).value;
}

/// Few kernels, but each kind of pass: point, stencil, reduction, and plans with several passes.
Call mixed_call(std::uint64_t number) {
  constexpr std::array names{"improc.expression", "improc.gaussian", "improc.threshold",
                             "improc.statistics", "cpi.refocus",     "cpi.correlate"};
  Call call = example_call(registry().operation(names[number % names.size()]).descriptor);
  call.arguments[0].value = random_array(call.arguments[0].value.spec(), number);
  return call;
}

struct Stored {
  const char* name;
  Spec spec;
  const char* compression = "none";
};

std::vector<Stored> every_array_format() {
  const Spec picture = Spec::array(DType::uint8, {200, 300});
  const Spec cloud = Spec::array(DType::float32, {9000, 3}, "XC");
  return {{"a.npy", picture},
          {"a.pgm", picture},
          {"a.png", picture},
          {"a.jpg", picture},
          {"a.gif", picture},
          {"a.tif", picture},
          {"b.tif", picture, "deflate"},
          {"c.tif", picture, "lzw"},
          {"a.h5", picture},
          {"b.h5", picture, "deflate"},
          {"a.ply", cloud},
          {"a.pcd", cloud},
          {"a.bin", Spec::array(DType::bit, {4, 256, 512}, "TYX")}};
}

TEST(ChangingInput, IsAnErrorInEveryFormatAndLeavesNoOutput) {
  const Analyser analyser(registry(), on_host());
  for (const Stored& stored : every_array_format()) {
    for (const bool shrinks : {true, false}) {
      SCOPED_TRACE(concat(stored.name, shrinks ? " shrinks" : " is rewritten"));
      const Folder folder;
      const std::string path = folder / stored.name;
      save(analyser, random_array(stored.spec), path,
           Attributes::group({{"compression", stored.compression}}));
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
      const Value input = open(analyser, path);
      if (shrinks) {
        fs::resize_file(path, fs::file_size(path) / 2);
      } else {
        std::fstream(path, std::ios::in | std::ios::out).seekp(9000) << "other data";
      }
      EXPECT_TRUE(
          throws(Status::failed, stored.name, [&] { save(analyser, input, folder / "out.npy"); }));
      EXPECT_EQ(folder.entries(), std::vector<std::string>{stored.name});
    }
  }
}

TEST(ChangingInput, IsNoticedBetweenTwoTiles) {
  const Folder folder;
  Settings settings = on_host(1);
  settings.tile = {16, 300};
  const Analyser analyser(registry(), settings);
  save(analyser, random_array(Spec::array(DType::uint8, {200, 300})), folder / "a.h5");
  Observer observer;
  const Value edges =
      analyser.plan({"improc.sobel", {{"image", open(analyser, folder / "a.h5")}}}, observer)[0];
  observer.on_progress = [&](const std::string& /*stage*/, double fraction) {
    if (fraction > 0.3) fs::resize_file(folder / "a.h5", 30'000);
  };
  EXPECT_TRUE(throws(Status::failed, "cut off", [&] { analyser.load(edges, observer); }));
}

TEST(ChangingInput, MayGrowAsARecordingDoes) {
  const Folder folder;
  const Analyser analyser(registry(), on_host());
  const std::string frame(256 * 512 / 8, 'U');
  const Value frames = open(analyser, folder.write("a.bin", frame));
  std::ofstream(folder / "a.bin", std::ios::app) << frame;
  EXPECT_EQ(bytes_of(frames), frame);
}

/// Every example on the host and some on a device, then real numbers through each text in a file.
std::vector<std::string> results_in_this_locale() {
  std::vector<std::string> results;
  const Analyser host(registry(), on_host());
  for (const OperationEntry& operation : registry().operations()) {
    if (operation.descriptor.agreement.rule == Agreement::Rule::score) continue;
    results.push_back(bytes_of(host.run(example_call(operation.descriptor))));
  }
  const Analyser device(registry(), every_device()[1]);
  for (int i = 0; i < 6; ++i) results.push_back(bytes_of(device.run(mixed_call(i))));

  const Folder folder;
  const Attributes size =
      Attributes::group({{"x", 1234.5}, {"y", 0.25}, {"z", 0.5}, {"unit", "um"}});
  const Value cloud = random_array(
      Spec::array(DType::float32, {2, 1001, 3}, "ZYX", Attributes::group({{"pixel_size", size}})));
  const Value table(Spec::table(), Attributes::group({{"a", std::vector{1234.5, 0.25}}}));
  for (const std::string name : {"a.tif", "a.h5", "a.npy", "a.ply", "a.pcd", "a.csv", "a.json"}) {
    const bool is_table = name == "a.csv" || name == "a.json";
    save(host, is_table ? table : cloud, folder / name, Attributes::group({{"ascii", true}}));
    const Value back = open(host, folder / name);
    results.push_back(concat(back.spec().attributes, bytes_of(back)));
    if (name != "a.h5") results.push_back(read_file_bytes(folder / name, 1 << 20));
  }
  const std::string rig =
      folder.write("a.yml", "Q: [1,0,0,-1.5, 0,1,0,-2.5, 0,0,0,1000.5, 0,0,2.25,0]");
  const Value disparity = random_array(Spec::array(DType::float32, {3, 4}));
  results.push_back(bytes_of(
      host.run({"stereo.depth", {{"disparity", disparity}}, Attributes::group({{"calib", rig}})})));
  return results;
}

TEST(DecimalComma, ChangesNoResultAndNoFile) {
  const Folder locales;
  // Few machines have the locale installed.
  ASSERT_EQ(std::system(concat("localedef -i de_DE -f ISO-8859-1 ", locales / "comma").c_str()), 0);
  set_default_environment("LOCPATH", (locales / "").c_str());
  // This sets C's locale too. It comes first, so that the kernels are built under it.
  std::locale::global(std::locale("comma"));
  ASSERT_EQ(std::to_string(0.5), "0,500000");
  const std::vector<std::string> with_comma = results_in_this_locale();
  std::locale::global(std::locale::classic());
  const std::vector<std::string> with_point = results_in_this_locale();
  for (std::size_t i = 0; i < with_point.size(); ++i) {
    EXPECT_TRUE(with_comma[i] == with_point[i]) << "result " << i;
  }
}

TEST(SixteenThreads, ShareOneDeviceFromItsFirstBuildOn) {
  constexpr std::size_t count = 16;
  constexpr std::size_t rounds = 6;
  for (const Settings& settings : every_device()) {
    SCOPED_TRACE(describe(settings));
    const Analyser shared(registry(), settings);
    std::vector<std::string> results(count * rounds);
    std::vector<std::thread> threads(count);
    for (std::size_t thread = 0; thread < count; ++thread) {
      threads[thread] = std::thread([&, thread] {
        const Analyser own(registry(), settings);
        for (std::size_t i = thread; i < results.size(); i += count) {
          EXPECT_NO_THROW(results[i] =
                              bytes_of((thread % 4 == 0 ? own : shared).run(mixed_call(i))));
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (std::size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(results[i] == bytes_of(shared.run(mixed_call(i)))) << "call " << i;
    }
  }
}

struct Holdings {
  Index resident_bytes = 0;
  Index descriptors = std::distance(fs::directory_iterator("/proc/self/fd"), {});
  Index threads = std::distance(fs::directory_iterator("/proc/self/task"), {});

  Holdings() {
    std::string word;
    std::ifstream status("/proc/self/status");
    while (status >> word && word != "RssAnon:") continue;
    status >> resident_bytes;
    resident_bytes *= 1024;
  }
};

/// Sizes and parameters keep changing, and some calls read a file, write one or are refused.
void run_assorted(const Analyser& analyser, const Folder& folder, int first, int last) {
  for (int i = first; i < last; ++i) {
    Value image = random_array(Spec::array(DType::uint8, {9 + i % 31, 9 + i % 37}), i);
    if (i % 20 == 0) {
      const std::string path = folder / (i % 40 == 0 ? "a.tif" : "a.h5");
      save(analyser, image, path);
      image = open(analyser, path);
      EXPECT_THROW(analyser.run({"stereo.depth", {{"disparity", image}}}), Error);
    }
    const std::array<Call, 4> calls{
        {{"improc.multiply", {{"a", image}}, Attributes::group({{"value", i / 1e4}})},
         {"improc.gaussian", {{"image", image}}, Attributes::group({{"sigma", 1.01 + i / 1e5}})},
         {"improc.threshold", {{"image", image}}},
         {"improc.statistics", {{"image", image}}}}};
    analyser.run(calls[i % calls.size()]);
  }
}

TEST(TenThousandOperations, KeepMemoryDescriptorsAndThreadsFlat) {
  for (const Settings& settings : {on_host(), every_device()[1]}) {
    SCOPED_TRACE(describe(settings));
    const Folder folder;
    const Analyser analyser(registry(), settings);
    run_assorted(analyser, folder, 0, 1200);
    const Holdings before;
    run_assorted(analyser, folder, 1200, 11'200);
    const Holdings after;
    RecordProperty(settings.device + "_growth",
                   to_text(after.resident_bytes - before.resident_bytes));
    ASSERT_GT(before.resident_bytes, 1 << 20);
    EXPECT_EQ(after.descriptors, before.descriptors);
    // One that was joined may not have left the kernel's list yet.
    EXPECT_LE(after.threads, before.threads + usable_cores());
    if (environment("PLENOR_SANITISED").empty()) {
      EXPECT_LT(after.resident_bytes - before.resident_bytes, 1 << 20);
    }
  }
}

}  // namespace
}  // namespace plenor::test
