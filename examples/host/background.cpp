// Pipelines in the background: one for each file named, all at once, with progress and a deadline.
#include <cstdio>
#include <plenor/acc/run.hpp>

int main(int count, char** files) try {
  using namespace plenor;
  using namespace std::chrono_literals;
  const Registry registry;
  const Analyser analyser(registry);

  Pipeline pipeline;
  pipeline.read("raw", "${input}")
      .step("smooth", "improc.gaussian", {"raw"}, Attributes::group({{"sigma", 2}}))
      .step("mask", "improc.threshold", {"smooth"}, Attributes::group({{"level", "otsu"}}))
      .write("mask", "${stem}_mask.png")
      .write("mask");  // with no file, it is a result

  std::vector<Run> runs;
  for (int i = 1; i < count; ++i) {
    runs.emplace_back(analyser, Request{PipelineCall{pipeline, {{{"input", files[i]}}}}});
  }

  const auto deadline = std::chrono::steady_clock::now() + 5min;
  for (Run& run : runs) {
    while (!run.wait_for(200ms)) {
      const Progress now = run.progress();
      std::fprintf(stderr, "%s: %.0f%%\n", now.stage.c_str(), 100 * now.fraction);
      if (std::chrono::steady_clock::now() > deadline) run.cancel();
    }
    const Value& mask = run.results().front().value;  // throws if it failed or was cancelled
    std::printf("%s\n", to_string(mask.spec()).c_str());
  }
} catch (const plenor::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
