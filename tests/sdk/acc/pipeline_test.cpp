#include "plenor/acc/pipeline.hpp"

#include "probes.hpp"

namespace plenor::test {
namespace {

Pipeline spread_twice() {
  Pipeline pipeline;
  pipeline.variable({"reach", "1", ""})
      .input("image")
      .step("once", "probe.spread", {"image"}, Attributes::group({{"reach", "${reach}"}}))
      .step("twice", "probe.spread", {"image=once"}, Attributes::group({{"reach", 3}}));
  return pipeline;
}

TEST(Pipeline, TakesAndReturnsValuesInMemory) {
  const Value image = probe_image(21, 5);
  for (const Settings& settings : every_device()) {
    const Analyser analyser(probe_registry(), settings);
    Observer observer;
    const auto results = spread_twice().write("twice").run(
        analyser, {{{"reach", "2"}}, {{"image", image}}}, observer);
    EXPECT_EQ(elements_of<int>(analyser.load(results.at(0).value, observer)),
              spread_of(spread_of(elements_of<int>(image), 5, 2), 5, 3));
  }
}

TEST(Pipeline, IsCheckedWithoutItsInputs) {
  EXPECT_EQ(spread_twice().write("twice", "${reach}.npy").check(probe_registry(), {}),
            std::vector<std::string>{"1.npy"});
  EXPECT_TRUE(throws(Status::wrong_call, "writes nothing",
                     [] { spread_twice().check(probe_registry(), {}); }));
  EXPECT_TRUE(throws(Status::wrong_call, "step 5: 'survey.negatives' is of kind table", [] {
    spread_twice()
        .step("survey", "probe.survey", {"twice"})
        .step("again", "probe.spread", {"survey.negatives"})
        .check(probe_registry(), {});
  }));
}

}  // namespace
}  // namespace plenor::test
