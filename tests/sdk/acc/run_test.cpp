#include "plenor/acc/run.hpp"

#include <future>
#include <numeric>

#include "plenor/plugin/entry.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

using namespace std::chrono_literals;

/// Publishes its input, and then reports progress until it is cancelled.
void offer_endless(plugin::Plugin& offers) {
  OperationDescriptor endless;
  endless.name = "trial.endless";
  endless.inputs = {{"image", ""}};
  endless.outputs = {{"same", ""}};
  offers.add({endless, [](plugin::Job& job) {
                job.report(0.25);
                job.publish("same", job.input("image"));
                for (;; std::this_thread::sleep_for(1ms)) job.report(0.25);
              }});
}

struct Runs : testing::Test {
  Runs() { trials.add(*offers.get(), "trial"); }

  plugin::Plugin offers{"trial", &offer_endless};
  Registry trials{std::vector<std::string>{}};
  const Analyser analyser{registry(), on_host()};
  const Value image = array_of<std::uint8_t>({2, 3}, {10, 200, 30, 140, 50, 160});
  const Call mask{"improc.threshold", {{"image", image}}, Attributes::group({{"level", 100}})};
  const Call endless{"trial.endless", {{"image", image}}};
  const std::vector<std::uint8_t> masked{0, 255, 0, 255, 0, 255};
  Observer observer;
};

TEST_F(Runs, WriteIntoTheHostsDenseOrStridedMemory) {
  std::vector<std::uint8_t> memory(12, 1);
  const Value dense = Value::wrap(image.spec(), memory.data());
  const Results results = compute(analyser, {mask, {{"", dense}}}, observer);
  EXPECT_EQ(elements_of<std::uint8_t>(dense), masked);
  EXPECT_EQ(results.at(0).value.storage(), dense.storage());

  std::fill(memory.begin(), memory.end(), 1);
  compute(analyser, {mask, {{"", Value::wrap(image.spec(), &memory[6], {}, {-6, 2})}}}, observer);
  EXPECT_EQ(memory, (std::vector<std::uint8_t>{255, 1, 0, 1, 255, 1, 0, 1, 255, 1, 0, 1}));
}

TEST_F(Runs, RefuseADeliveryThatCannotBeRight) {
  const auto refuses = [&](std::vector<Delivery> deliveries, const char* words) {
    return throws(Status::wrong_call, words, [&] {
      plenor::Run(analyser, {Results{{"mask", image}}, deliveries}).results();
    });
  };
  const Value room = Value::zeros(image.spec());
  EXPECT_TRUE(refuses({{"", Value::zeros(Spec::array(DType::int8, {2, 3}))}}, "cannot go into"));
  EXPECT_TRUE(refuses({{"maks", room}}, "did you mean mask?"));
  EXPECT_TRUE(refuses({{"", room}, {"mask", room}}, "twice"));
  EXPECT_TRUE(refuses({{"", std::string("out.unknown")}}, "no format"));
  EXPECT_TRUE(throws(Status::wrong_call, "overlaps an input", [&] {
    compute(analyser, {mask, {{"", image}}}, observer);
  }));
}

TEST_F(Runs, ShowProgressAndPreviewsAndEndWhenCancelled) {
  const Analyser own(trials, on_host());
  std::promise<std::string> previewed;
  std::promise<Status> ended;
  Listener listener;
  listener.on_preview = [&](const std::string& output) { previewed.set_value(output); };
  listener.on_done = [&](const Error* error) { ended.set_value(error->status()); };
  plenor::Run run(own, {endless}, listener);

  EXPECT_EQ(previewed.get_future().get(), "same");
  EXPECT_FALSE(run.wait_for(1ms));
  EXPECT_EQ(run.progress().fraction, 0.25);
  EXPECT_FALSE(run.preview("other"));
  run.cancel();
  EXPECT_TRUE(throws(Status::cancelled, "", [&] { run.results(); }));
  EXPECT_EQ(ended.get_future().get(), Status::cancelled);
  EXPECT_EQ(elements_of<std::uint8_t>(run.preview().value_or(Value::zeros(image.spec()))),
            elements_of<std::uint8_t>(image));
}

TEST_F(Runs, AreStoppedWhenTheyAreReplacedOrDestroyed) {
  const Analyser own(trials, on_host());
  std::atomic<int> ended = 0;
  Listener listener;
  listener.on_done = [&](const Error* /*error*/) { ++ended; };
  {
    plenor::Run run(own, {endless}, listener);
    run = plenor::Run(own, {endless}, listener);
    EXPECT_EQ(ended, 1);
  }
  EXPECT_EQ(ended, 2);
}

TEST_F(Runs, ShareOneAnalyserOnEveryDeviceAndFailAlone) {
  const Value ramp = Value::zeros(Spec::array(DType::uint8, {16, 16}));
  std::vector<std::uint8_t> levels(256);
  std::iota(levels.begin(), levels.end(), 0);
  ramp.storage()->write(Region::whole(ramp.shape()), levels.data());
  Pipeline pipeline;
  pipeline.variable({"level", {}, ""})
      .input("raw")
      .step("mask", "improc.threshold", {"raw"}, Attributes::group({{"level", "${level}"}}))
      .write("mask");

  for (Settings settings : every_device()) {
    settings.tile = {3, 16};
    const Analyser shared(registry(), settings);
    std::vector<plenor::Run> runs;
    for (int level = 0; level < 24; ++level) {
      const Variables variables{{"level", level == 5 ? "nonsense" : to_text(level)}};
      runs.emplace_back(shared, Request{PipelineCall{pipeline, {variables, {{"raw", ramp}}}}});
    }
    EXPECT_TRUE(throws(Status::wrong_call, "nonsense", [&] { runs[5].results(); }));
    for (int level = 0; level < 24; level += level == 4 ? 2 : 1) {
      const auto pixels = elements_of<std::uint8_t>(runs[level].results().at(0).value);
      EXPECT_EQ(std::count(pixels.begin(), pixels.end(), 255), 255 - level) << describe(settings);
    }
  }
}

}  // namespace
}  // namespace plenor::test
