#include "computing.hpp"

#include <map>

#include "qt_helpers.hpp"

namespace plenor::viewer {

std::vector<Document> compute(const Analyser& analyser, const Call& call, const QString& title,
                              Observer& observer, Background& job, const ShowEarly& show_early) {
  const auto document = [&](const std::string& output, const Value& value, Observer& watching) {
    return Document{title + qt(output), output, analyser.keep(value, watching)};
  };
  struct Preview {
    std::optional<Value> latest;
    Throttle throttle;
    /// Held while one is on its way to the window, so that a slow window skips some.
    std::weak_ptr<void> posted;
  };
  std::map<std::string, Preview> previews;
  bool shown = false;
  const auto show = [&](const std::string& output, const Value& value) {
    Observer unwatched;
    const bool select = output == call.outputs.front() && !std::exchange(shown, true);
    const auto early = std::make_shared<Document>(document(output, value, unwatched));
    previews[output].posted = early;
    job.post([show_early, early, select] { show_early(*early, select); });
  };
  observer.on_preview = [&](const std::string& output, const Value& value) {
    Preview& preview = previews[output];
    preview.latest = value;
    if (preview.posted.expired() && preview.throttle.ready()) show(output, value);
  };

  const bool is_live = std::any_of(call.arguments.begin(), call.arguments.end(), [](auto& given) {
    return given.value.spec().kind == Kind::stream;
  });
  // A plan may compute its stack before it returns, as cpi.reconstruct does.
  observer.on_partial_sum = [&](const Value& sum) {
    const bool is_stack =
        call.outputs.front() == "stack" && sum.spec().attributes["coordinates"].has("z");
    if (is_stack && !is_live) show("stack", sum);
  };

  std::vector<Document> results;
  try {
    const std::vector<Value> values = analyser.plan(call, observer);
    for (std::size_t i = 0; i < values.size(); ++i) {
      observer.on_partial_sum = [&](const Value& sum) {
        if (sum.shape() == values[i].shape() && sum.dtype() == values[i].dtype()) {
          show(call.outputs[i], sum.relabelled(values[i].spec()));
        }
      };
      results.push_back(document(call.outputs[i], values[i], observer));
    }
  } catch (const Error&) {
    for (const auto& [output, preview] : previews) {
      if (preview.latest) show(output, *preview.latest);
    }
    throw;
  }
  return results;
}

}  // namespace plenor::viewer
