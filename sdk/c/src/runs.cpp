// Requests, blocking and on threads of their own.
#include "handles.hpp"

struct plenor_run {
  plenor::c::Engines engines;
  /// Held until `run` is set, so that a callback finds it whole.
  std::mutex starting;
  std::unique_ptr<plenor::Run> run;
};

namespace plenor::c {
namespace {

/// A caller's request, copied.
class Order {
 public:
  Order(const plenor_analyser* analyser, const plenor_request* lent)
      : given(copy_sized(required(lent, "request"), PLENOR_SIZE_UP_TO(plenor_request, on_done),
                         "request")),
        engines{required(analyser, "analyser")->engine} {
    if (given.operation != nullptr && given.pipeline != nullptr) {
      refuse("a request has an operation or a pipeline, not both");
    }
    request.format_options =
        group_of(given.format_options, given.format_option_count, "format_options");
    request.checkpoint = abi::text(given.checkpoint);
    std::vector<Argument> arguments;
    for (const auto& argument : Items(given.arguments, given.argument_count, "arguments")) {
      arguments.push_back({abi::text(argument.input), take(argument.value, "an argument's value"),
                           abi::text(argument.label)});
    }
    const Attributes parameters = group_of(given.parameters, given.parameter_count, "parameters");
    const std::vector<std::string> outputs = read_outputs();
    if (given.operation != nullptr) {
      request.work = Call{given.operation, std::move(arguments), parameters, outputs};
    } else if (given.pipeline != nullptr) {
      request.work = pipeline_call(arguments, parameters);
    } else {
      Results& values = request.work.emplace<Results>();
      for (const Argument& argument : arguments) values.push_back({argument.input, argument.value});
      if (values.empty()) refuse("the request has no operation, pipeline or argument");
    }
  }

  const Analyser& analyser() const { return engines.front()->analyser; }

  const plenor_request given;
  Engines engines;
  Request request;

 private:
  const Value& take(const plenor_value* value, const char* name) {
    const Handle& handle = handle_of(value, name);
    for (const auto& maker : handle.makers) {
      if (std::count(engines.begin(), engines.end(), maker) == 0) engines.push_back(maker);
    }
    return handle.value;
  }

  std::vector<std::string> read_outputs() {
    std::vector<std::string> outputs;
    for (const auto& [output, into, path] : Items(given.outputs, given.output_count, "outputs")) {
      const std::string& name = outputs.emplace_back(abi::text(output));
      if (into != nullptr && path != nullptr) refuse("an output has `into` or `path`, not both");
      if (into != nullptr) request.deliveries.push_back({name, take(into, "into")});
      if (path != nullptr) request.deliveries.push_back({name, std::string(path)});
    }
    return outputs;
  }

  PipelineCall pipeline_call(const std::vector<Argument>& inputs,
                             const Attributes& variables) const {
    PipelineCall call{given.pipeline->pipeline};
    for (const Argument& input : inputs) call.bindings.inputs.emplace(input.input, input.value);
    for (const auto& [name, value] : variables.members()) {
      call.bindings.variables[name] = to_string(value);
    }
    call.bindings.options.format_options = request.format_options;
    return call;
  }
};

std::function<void(Level, const std::string&)> messenger(const plenor_request& given) {
  if (given.on_message == nullptr) return {};
  return [given](Level level, const std::string& message) {
    given.on_message(given.user, level == Level::note ? PLENOR_NOTE : PLENOR_WARNING,
                     message.c_str());
  };
}

void clear_results(plenor_value** places, std::size_t count) {
  if (count > 0) std::fill_n(required(places, "results"), count, nullptr);
}

void hand_out(const Results& results, const Engines& engines, plenor_value** places,
              std::size_t count) {
  if (count > results.size())
    refuse("`count` is ", count, ", beyond the ", results.size(), " made");
  std::vector<std::unique_ptr<Handle>> handles;
  for (std::size_t i = 0; i < count; ++i) {
    handles.push_back(std::make_unique<Handle>(results[i].value, engines));
  }
  for (std::size_t i = 0; i < count; ++i) places[i] = handles[i].release();
}

template <Results (*Work)(const Analyser&, const Request&, Observer&)>
plenor_status block(const plenor_analyser* analyser, const plenor_request* request,
                    plenor_value** results, std::size_t count, plenor_error* error) {
  return guard(error, [&] {
    clear_results(results, count);
    const Order order(analyser, request);
    const plenor_request& given = order.given;
    Observer observer;
    observer.on_message = messenger(given);
    if (given.on_progress != nullptr) {
      observer.on_progress = [&](const std::string& stage, double fraction) {
        if (given.on_progress(given.user, stage.c_str(), fraction) != 0) observer.cancel();
      };
    }
    hand_out(Work(order.analyser(), order.request, observer), order.engines, results, count);
  });
}

plenor_run* once_started(plenor_run* run) {
  const std::lock_guard lock(run->starting);
  return run;
}

Listener listener_for(const plenor_request& given, plenor_run* run) {
  Listener listener;
  listener.on_message = messenger(given);
  listener.on_progress = [given, run](const Progress& now) {
    if (given.on_progress == nullptr) return;
    Run& watched = *once_started(run)->run;
    if (given.on_progress(given.user, now.stage.c_str(), now.fraction) != 0) watched.cancel();
  };
  listener.on_preview = [given, run](const std::string& output) {
    if (given.on_preview != nullptr)
      given.on_preview(given.user, once_started(run), output.c_str());
  };
  // If on_done releases the run, its thread still needs the analysers for a moment.
  listener.on_done = [given, run, engines = run->engines](const Error* error) {
    if (given.on_done == nullptr) return;
    given.on_done(given.user, once_started(run),
                  error != nullptr ? static_cast<plenor_status>(error->status()) : PLENOR_OK);
  };
  return listener;
}

}  // namespace
}  // namespace plenor::c

using namespace plenor;
using namespace plenor::c;

plenor_status plenor_compute(const plenor_analyser* analyser, const plenor_request* request,
                             plenor_value** results, std::size_t count, plenor_error* error) {
  return block<compute>(analyser, request, results, count, error);
}

plenor_status plenor_plan(const plenor_analyser* analyser, const plenor_request* request,
                          plenor_value** results, std::size_t count, plenor_error* error) {
  return block<plan>(analyser, request, results, count, error);
}

plenor_status plenor_start(const plenor_analyser* analyser, const plenor_request* request,
                           plenor_run** run, plenor_error* error) {
  return guard(error, [&] {
    plenor_run*& place = cleared(run, "run");
    Order order(analyser, request);
    auto made = std::make_unique<plenor_run>();
    made->engines = order.engines;
    const std::lock_guard lock(made->starting);
    made->run = std::make_unique<Run>(order.analyser(), std::move(order.request),
                                      listener_for(order.given, made.get()));
    place = made.release();
  });
}

std::int32_t plenor_run_wait(const plenor_run* run, double seconds) {
  if (run == nullptr) return 1;
  if (seconds < 0) run->run->wait();
  return run->run->wait_for(std::chrono::duration<double>(seconds)) ? 1 : 0;
}

double plenor_run_progress(const plenor_run* run, char* stage, std::size_t bytes) {
  Progress now;
  guard(nullptr, [&] { now = required(run, "run")->run->progress(); });
  copy_text(now.stage, stage, bytes);
  return now.fraction;
}

void plenor_run_cancel(plenor_run* run) {
  if (run != nullptr) run->run->cancel();
}

plenor_status plenor_run_preview(const plenor_run* run, const char* output, plenor_value** preview,
                                 plenor_error* error) {
  return guard(error, [&] {
    plenor_value*& made = cleared(preview, "preview");
    const std::optional<Value> latest = required(run, "run")->run->preview(abi::text(output));
    if (latest) made = new Handle(*latest, run->engines);
  });
}

plenor_status plenor_run_results(const plenor_run* run, plenor_value** results, std::size_t count,
                                 plenor_error* error) {
  return guard(error, [&] {
    clear_results(results, count);
    const Results& made = required(run, "run")->run->results();
    hand_out(made, run->engines, results, count);
  });
}

void plenor_run_release(plenor_run* run) {
  if (run == nullptr) return;
  // Callbacks may use the run until its thread has ended, so it must stay whole until then.
  run->run->stop();
  delete run;
}
