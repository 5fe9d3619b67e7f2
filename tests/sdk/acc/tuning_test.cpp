#include "plenor/acc/tuning.hpp"

#include "probes.hpp"

namespace plenor::test {
namespace {

constexpr const char* spreading = "probe.spread: probing";

const plenor_device& device_at(std::size_t index) {
  return probe_registry().devices().accelerators.at(index)->device();
}

DeviceTuning measured(const plenor_device& device, const PassTuning& pass) {
  DeviceTuning tuning = DeviceTuning::of(device);
  tuning.passes[spreading] = pass;
  return tuning;
}

Settings tuned(std::initializer_list<DeviceTuning> devices) {
  Tuning tuning;
  for (const DeviceTuning& device : devices) tuning.set(device);
  Settings settings;
  settings.threads = 1;
  settings.tuning = std::make_shared<const Tuning>(tuning);
  return settings;
}

/// How many kernels probe.spread launches, which is one for each tile on a device.
Index launches(const Analyser& analyser, Index side) {
  const Value image = probe_image(side, side);
  Observer observer;
  const Value result =
      analyser.load(analyser.plan(probe("probe.spread", image), observer)[0], observer);
  EXPECT_EQ(pixels_of(result), spread_of(pixels_of(image), side, 1));
  return observer.launches;
}

TEST(Tuning, FallsBackFromDeviceToVendorToDefault) {
  plenor_device card{};
  card.kind = PLENOR_GPU;
  card.name = "Falcon <9> & co";
  card.vendor = "Acme";
  card.driver = "1.0";
  Tuning written;
  written.set(measured(card, {"cpu", 2, 1e-9}));
  card.driver = "2.0";
  written.set(measured(card, {"cpu", -1, 2e-9}));
  const Folder folder;
  written.write(folder / "tuning.xml");
  const Tuning tuning = Tuning::read(folder / "tuning.xml");

  EXPECT_EQ(tuning.on(card).pass(spreading).tile_doublings, -1);
  EXPECT_EQ(tuning.on(card).pass(spreading).seconds, 2e-9);
  EXPECT_EQ(tuning.on(card).pass("another: pass").kernels, "");
  card.name = "Sparrow";
  EXPECT_EQ(tuning.on(card).pass(spreading).kernels, "cpu");
  EXPECT_EQ(tuning.on(card).pass(spreading).seconds, 0);
  card.vendor = "Zenith";
  EXPECT_EQ(tuning.on(card).pass(spreading).kernels, "");
}

TEST(Tuning, AutoRunsEachPassWhereItWasMeasuredToEndFirst) {
  const DeviceTuning host = measured(device_at(0), {"", 0, 1e-8});
  DeviceTuning device = measured(device_at(1), {"", 0, 1e-9});
  device.launch_seconds = 1e-5;
  const Analyser analyser(probe_registry(), tuned({host, device}));
  EXPECT_EQ(launches(analyser, 20), 0);
  EXPECT_EQ(launches(analyser, 50), 1);

  device.passes[spreading].seconds = 2e-8;
  EXPECT_EQ(launches(Analyser(probe_registry(), tuned({host, device})), 600), 0);
}

TEST(Tuning, OneJobStartsADriverOnlyOnceThatPays) {
  DeviceTuning device = measured(device_at(1), {"", 0, 1e-9});
  device.start_seconds = 0.05;
  Settings settings = tuned({measured(device_at(0), {"", 0, 1e-6}), device});
  settings.one_job = true;
  const Analyser analyser(probe_registry(), settings);
  // Each call would save 10 ms.
  for (const Index expected : {0, 0, 1, 1}) EXPECT_EQ(launches(analyser, 100), expected);
}

TEST(Tuning, TheStoredTileIsUsed) {
  Settings settings = tuned({measured(device_at(1), {"gpu", -2, 0})});
  settings.device = "1";
  EXPECT_EQ(launches(Analyser(probe_registry(), settings), 1000), 4);
}

}  // namespace
}  // namespace plenor::test
