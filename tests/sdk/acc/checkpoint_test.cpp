#include "plenor/acc/checkpoint.hpp"

#include <fstream>
#include <sstream>

#include "probes.hpp"

namespace plenor::test {
namespace {

std::string bytes_in(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// A pipeline with every way of combining: placed, added, reduced and appended results.
class Resumable {
 public:
  struct Results {
    Pixels spread, sums, largest;
    Attributes negatives;
    int tiles = 0;

    bool operator==(const Results& other) const {
      return spread == other.spread && sums == other.sums && largest == other.largest &&
             negatives == other.negatives;
    }
  };

  Resumable() { settings.tile = {4, 16}; }

  /// Is cancelled once `tiles` are done. An empty path means no checkpoint.
  Results run(const std::string& path, int tiles = -1) const {
    Results results;
    const Analyser analyser(probe_registry(), settings);
    Observer observer;
    if (!path.empty()) observer.checkpoint = std::make_shared<Checkpoint>(path);
    double last = 0;
    std::string stage;
    observer.on_progress = [&](const std::string& now, double fraction) {
      if (now == "probing" && now == stage && fraction > last && ++results.tiles == tiles)
        observer.cancel();
      stage = now;
      last = fraction;
    };
    const auto load = [&](const Value& value) { return analyser.load(value, observer); };
    const Value spread =
        load(analyser.plan(probe("probe.spread", image, {{"reach", reach}}), observer)[0]);
    results.spread = pixels_of(spread);
    results.sums = pixels_of(
        load(analyser.plan(probe("probe.columns", spread, {{"by", "adding"}}), observer)[0]));
    Call survey = probe("probe.survey", image);
    survey.outputs = {"largest", "negatives"};
    const std::vector<Value> surveyed = analyser.plan(survey, observer);
    results.largest = pixels_of(load(surveyed[0]));
    results.negatives = load(surveyed[1]).content();
    return results;
  }

  Settings settings = on_host(1);
  Value image = probe_image(31, 37);
  int reach = 2;
};

class Checkpoints : public testing::Test {
 protected:
  void break_off_after(int tiles) {
    ASSERT_TRUE(throws(Status::cancelled, "", [&] { job.run(path, tiles); }));
  }

  Folder folder;
  std::string path = folder / "job.checkpoint";
  Resumable job;
  Resumable::Results unbroken = job.run("");
};

TEST_F(Checkpoints, AJobResumesAfterAnyTileAndDoesOnlyTheRest) {
  for (int done = 1; done < unbroken.tiles; done += 2) {
    SCOPED_TRACE(done);
    std::filesystem::remove(path);
    break_off_after(done);
    const Resumable::Results resumed = job.run(path);
    EXPECT_TRUE(resumed == unbroken);
    // The share that was done already is reported once, and may count as a tile.
    EXPECT_LE(resumed.tiles, unbroken.tiles - done + 1);
  }
}

TEST_F(Checkpoints, OtherThreadsTilesAndDevicesResumeToTheSameResult) {
  for (const Settings& settings : every_device()) {
    std::filesystem::remove(path);
    break_off_after(30);
    Resumable other = job;
    other.settings = settings;
    EXPECT_TRUE(other.run(path) == unbroken) << describe(settings);
  }
}

TEST_F(Checkpoints, AFileThatIsCutOffOrDamagedGivesWhatIsStillWhole) {
  break_off_after(unbroken.tiles - 2);
  const std::string whole = bytes_in(path);
  for (std::size_t at = 42; at < whole.size(); at += 211) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x10);
    for (const std::string& bytes : {whole.substr(0, at), damaged}) {
      EXPECT_TRUE(job.run(folder.write("copy", bytes)) == unbroken) << at;
    }
  }
}

TEST_F(Checkpoints, AnotherParameterOrOnePixelIsRefusedAndTheFileIsKept) {
  break_off_after(5);
  const std::string before = bytes_in(path);
  Resumable other = job;
  other.reach = 3;
  EXPECT_TRUE(throws(Status::wrong_call, "--reach is 3, not 2", [&] { other.run(path); }));

  Pixels pixels = pixels_of(job.image);
  ++pixels[pixels.size() - 40];
  other = job;
  other.image = array_of(job.image.shape(), pixels);
  EXPECT_TRUE(
      throws(Status::wrong_call, "checksum of the input 'image'", [&] { other.run(path); }));
  EXPECT_EQ(bytes_in(path), before);
}

TEST_F(Checkpoints, StepsThatLookAlikeAreNotTakenForEachOther) {
  const auto sums_of_step = [&](std::size_t step) {
    const Analyser analyser(probe_registry(), job.settings);
    Observer observer;
    observer.checkpoint = std::make_shared<Checkpoint>(path);
    std::vector<Value> steps;
    for (const int reach : {1, 2}) {
      steps.push_back(
          analyser.plan(probe("probe.spread", job.image, {{"reach", reach}}), observer)[0]);
    }
    analyser.load(analyser.plan(probe("probe.columns", steps[step]), observer)[0], observer);
  };
  sums_of_step(0);
  EXPECT_TRUE(throws(Status::wrong_call, "the source of the input", [&] { sums_of_step(1); }));
}

TEST_F(Checkpoints, TilesThatNoLongerFitTheBudgetAreDoneInPieces) {
  job.image = probe_image(512, 256);
  job.settings.tile = {256, 256};
  unbroken = job.run("");
  break_off_after(3);
  job.settings.memory = 200 << 10;
  job.settings.kernels = "gpu";
  job.settings.device = "opencl";
  EXPECT_TRUE(job.run(path) == unbroken);
}

TEST_F(Checkpoints, AFileOfAnotherKindOrVersionOrInUseIsLeftAlone) {
  const std::string notes = folder.write("notes.txt", "a year of measurements");
  EXPECT_TRUE(throws(Status::failed, "not a plenor checkpoint", [&] { job.run(notes); }));
  EXPECT_EQ(bytes_in(notes), "a year of measurements");

  break_off_after(5);
  std::string later = bytes_in(path);
  later[18] = 2;
  EXPECT_TRUE(
      throws(Status::failed, "later plenor", [&] { job.run(folder.write("later", later)); }));

  const Checkpoint in_use(path);
  EXPECT_TRUE(throws(Status::failed, "another job is using", [&] { job.run(path); }));
}

TEST_F(Checkpoints, AJobThatFailsBeforeItsFirstTileLeavesNoFile) {
  job.image = array_of<std::int32_t>({3}, {1, 2, 3});
  job.settings.memory = 1;
  EXPECT_ANY_THROW(job.run(path));
  EXPECT_TRUE(folder.entries().empty());
}

}  // namespace
}  // namespace plenor::test
