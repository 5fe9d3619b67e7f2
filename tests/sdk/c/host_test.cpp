// The C interface. The examples and the frozen version 1 host try it from C itself.
#include "plenor/abi/host.h"

#include <future>
#include <utility>

#include "support/harness.hpp"

namespace plenor::test {
namespace {

struct CHost : testing::Test {
  CHost() {
    const plenor_settings settings{sizeof(settings), "host", nullptr, 0, 2};
    plenor_registry* loaded = nullptr;
    EXPECT_EQ(plenor_registry_create(nullptr, &loaded, error), PLENOR_OK);
    EXPECT_EQ(plenor_analyser_create(loaded, &settings, &analyser, error), PLENOR_OK);
    plenor_registry_release(loaded);

    array.size = sizeof(array);
    array.dtype = PLENOR_UINT8;
    array.shape = {2, {2, 3}};
    array.data = pixels.data();
    EXPECT_EQ(plenor_value_wrap(&array, &image.value, error), PLENOR_OK);

    request.size = sizeof(request);
    request.operation = "improc.threshold";
    request.arguments = &image;
    request.argument_count = 1;
    request.parameters = &level;
    request.parameter_count = 1;
  }
  ~CHost() override {
    plenor_analyser_release(analyser);
    plenor_value_release(image.value);
    plenor_value_release(result);
  }

  plenor_status compute() { return plenor_compute(analyser, &request, &result, 1, error); }

  testing::AssertionResult refused(plenor_status status, const char* words) {
    if (status == PLENOR_WRONG_CALL && std::strstr(message.text, words) != nullptr) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << status << ": " << message.text;
  }

  std::array<std::uint8_t, 6> read(const plenor_value* value) {
    std::array<std::uint8_t, 6> elements{};
    EXPECT_EQ(plenor_value_read(analyser, value, nullptr, elements.data(), 6, error), PLENOR_OK)
        << message.text;
    return elements;
  }

  plenor_message message{};
  plenor_error* error = plenor_message_init(&message);
  plenor_analyser* analyser = nullptr;
  std::array<std::uint8_t, 6> pixels{10, 200, 30, 140, 50, 160};
  const std::array<std::uint8_t, 6> masked{0, 255, 0, 255, 0, 255};
  plenor_array array{};
  plenor_argument image{"image", nullptr, nullptr};
  plenor_attribute level{"level", PLENOR_TEXT, 0, "100"};
  plenor_request request{};
  plenor_value* result = nullptr;
};

TEST_F(CHost, PlansThenSavesAndOpensAgain) {
  ASSERT_EQ(plenor_plan(analyser, &request, &result, 1, error), PLENOR_OK);
  EXPECT_EQ(result->spec->shape.extent[1], 3);
  EXPECT_EQ(plenor_value_data(result), nullptr);

  const Folder folder;
  const std::string path = folder / "mask.npy";
  const plenor_argument planned{"mask", nullptr, result};
  const plenor_output file{"mask", nullptr, path.c_str()};
  request = {};
  request.size = sizeof(request);
  request.arguments = &planned;
  request.outputs = &file;
  request.argument_count = request.output_count = 1;
  ASSERT_EQ(plenor_compute(analyser, &request, nullptr, 0, error), PLENOR_OK) << message.text;

  plenor_value* opened = nullptr;
  ASSERT_EQ(plenor_value_open(analyser, path.c_str(), nullptr, 0, &opened, error), PLENOR_OK);
  EXPECT_EQ(read(opened), masked);
  EXPECT_EQ(opened->origin, path);
  plenor_value_release(opened);
}

TEST_F(CHost, GivesTheHostsMemoryBackOnceWhenItsLastUserGoes) {
  int releases = 0;
  const std::array<std::int64_t, 2> backwards{-3, -1};
  array.data = &pixels.back();
  array.strides = backwards.data();
  array.owner = &releases;
  array.release = [](void* count) { ++*static_cast<int*>(count); };
  plenor_value_release(image.value);
  ASSERT_EQ(plenor_value_wrap(&array, &image.value, error), PLENOR_OK);
  ASSERT_EQ(plenor_plan(analyser, &request, &result, 1, error), PLENOR_OK);
  plenor_value_release(std::exchange(image.value, nullptr));
  EXPECT_EQ(read(result), (std::array<std::uint8_t, 6>{255, 0, 255, 0, 255, 0}));
  EXPECT_EQ(releases, 0);
  plenor_value_release(std::exchange(result, nullptr));
  array.dtype = 99;
  EXPECT_TRUE(refused(plenor_value_wrap(&array, &result, error), "type"));
  EXPECT_EQ(releases, 1);
}

TEST_F(CHost, RunsAPipelineThatItBuiltAndReadsItsTable) {
  plenor_pipeline* pipeline = nullptr;
  ASSERT_EQ(plenor_pipeline_create(nullptr, &pipeline, error), PLENOR_OK);
  const plenor_attribute variable{"level", PLENOR_TEXT, 0, "${level}"};
  const auto add = [&](int role, const char* name, const char* subject, const char* source) {
    const plenor_step step{sizeof(step), role,
                           name,         subject,
                           &source,      source != nullptr,
                           &variable,    abi::text(name) == "mask"};
    EXPECT_EQ(plenor_pipeline_add(pipeline, &step, error), PLENOR_OK) << message.text;
  };
  add(PLENOR_STEP_VARIABLE, "level", "0", nullptr);
  add(PLENOR_STEP_INPUT, "image", nullptr, nullptr);
  add(PLENOR_STEP_OPERATION, "mask", "improc.threshold", "image");
  add(PLENOR_STEP_OPERATION, "labels", "improc.label", "mask");
  add(PLENOR_STEP_OPERATION, "objects", "improc.measure", "labels");
  add(PLENOR_STEP_WRITE, nullptr, nullptr, "objects");
  level.data = "170";
  request.operation = nullptr;
  request.pipeline = pipeline;
  ASSERT_EQ(compute(), PLENOR_OK) << message.text;
  plenor_pipeline_release(pipeline);
  EXPECT_EQ(abi::copy(plenor_find(plenor_value_content(result), "area")).numbers(),
            std::vector{1.0});
}

TEST_F(CHost, ARunOutlivesItsAnalyserAndMayReleaseItself) {
  std::promise<plenor_value*> delivered;
  request.user = &delivered;
  request.on_done = [](void* user, plenor_run* run, plenor_status /*status*/) {
    plenor_value* mask = nullptr;
    plenor_run_results(run, &mask, 1, nullptr);
    plenor_run_release(run);
    static_cast<std::promise<plenor_value*>*>(user)->set_value(mask);
  };
  plenor_run* run = nullptr;
  ASSERT_EQ(plenor_start(analyser, &request, &run, error), PLENOR_OK);
  plenor_analyser_release(std::exchange(analyser, nullptr));
  result = delivered.get_future().get();
  ASSERT_NE(plenor_value_data(result), nullptr);
  EXPECT_EQ(std::memcmp(plenor_value_data(result), masked.data(), masked.size()), 0);
}

TEST_F(CHost, TheProgressCallbackCancelsBlockingAndInTheBackground) {
  std::vector<std::uint8_t> large(std::size_t{64} << 20U);
  array.shape = {2, {8192, 8192}};
  array.data = large.data();
  plenor_value_release(image.value);
  ASSERT_EQ(plenor_value_wrap(&array, &image.value, error), PLENOR_OK);
  request.on_progress = [](void* /*user*/, const char* /*stage*/, double /*part*/) { return 1; };
  EXPECT_EQ(compute(), PLENOR_CANCELLED);

  plenor_run* run = nullptr;
  ASSERT_EQ(plenor_start(analyser, &request, &run, error), PLENOR_OK);
  EXPECT_EQ(plenor_run_wait(run, -1), 1);
  EXPECT_LT(plenor_run_progress(run, nullptr, 0), 1);
  EXPECT_EQ(plenor_run_results(run, &result, 1, error), PLENOR_CANCELLED);
  plenor_run_release(run);
}

TEST_F(CHost, EachThreadGetsItsOwnError) {
  const auto fail_often = [&](const char* name) {
    plenor_request wrong = request;
    wrong.operation = name;
    for (int round = 0; round < 100; ++round) {
      plenor_message own;
      plenor_compute(analyser, &wrong, nullptr, 0, plenor_message_init(&own));
      EXPECT_NE(std::strstr(own.text, name), nullptr);
    }
  };
  const auto other = std::async(std::launch::async, fail_often, "first.absent");
  fail_often("second.absent");
  other.wait();
}

TEST_F(CHost, TakesALaterVersionsStructUnlessItUsesANewField) {
  struct {
    plenor_request known;
    std::uint64_t added;
  } later{request, 0};
  later.known.size = sizeof(later);
  EXPECT_EQ(plenor_compute(analyser, &later.known, nullptr, 0, error), PLENOR_OK);
  later.added = 1;
  EXPECT_TRUE(refused(plenor_compute(analyser, &later.known, nullptr, 0, error), "newer plenor"));
  request.size = 0;
  EXPECT_TRUE(refused(compute(), "sizeof"));
}

TEST_F(CHost, RefusesWhatIsMissingOrTooSmall) {
  std::array<plenor_value*, 2> two{};
  EXPECT_TRUE(refused(plenor_compute(analyser, &request, two.data(), 2, error), "`count` is 2"));
  EXPECT_TRUE(refused(plenor_compute(nullptr, &request, nullptr, 0, error), "`analyser` is NULL"));
  EXPECT_EQ(plenor_compute(analyser, nullptr, nullptr, 0, nullptr), PLENOR_WRONG_CALL);
  EXPECT_TRUE(refused(plenor_value_read(analyser, image.value, nullptr, pixels.data(), 5, error),
                      "needs 6 bytes"));
  level.data = nullptr;
  EXPECT_TRUE(refused(compute(), "'level' has no data"));
  request.arguments = nullptr;
  EXPECT_TRUE(refused(compute(), "`arguments` is NULL"));
  array.data = nullptr;
  EXPECT_TRUE(refused(plenor_value_wrap(&array, &result, error), "`data` is NULL"));
  EXPECT_EQ(result, nullptr);
}

TEST_F(CHost, CutsALongMessageBetweenCharacters) {
  std::string micros;
  while (micros.size() < 2 * sizeof(message.text)) micros += "\xC2\xB5";
  error->set(error, micros.c_str());
  EXPECT_EQ(message.text, micros.substr(0, sizeof(message.text) - 2));
}

}  // namespace
}  // namespace plenor::test
