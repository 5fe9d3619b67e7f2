// plenor OP INPUT... -o OUT
#include <filesystem>

#include "commands/commands.hpp"
#include "output/previews.hpp"
#include "plenor/acc/calls.hpp"
#include "plenor/acc/run.hpp"
#include "plenor/acc/streams.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::cli {
namespace {

namespace fs = std::filesystem;

/// Splits "name=file" if it starts with an identifier. Otherwise the name is empty.
std::pair<std::string, std::string> split_name(const std::string& word) {
  const std::size_t end =
      lower_case(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
  if (end == 0 || end == std::string::npos || word[end] != '=') return {"", word};
  return {word.substr(0, end), word.substr(end + 1)};
}

/// Its parameters, and a flag for each input.
std::vector<Parameter> flags_of(const OperationDescriptor& operation) {
  std::vector<Parameter> flags = operation.parameters;
  for (const Input& input : operation.inputs) {
    if (input.use == Input::Use::named) {
      flags.push_back(Parameter::of(Parameter::Type::path, input.name, input.summary).optional());
    }
  }
  return flags;
}

std::vector<Source> find_sources(const OperationDescriptor& operation, const Session& session) {
  std::vector<Source> sources;
  for (const std::string& word : session.arguments().positional) {
    std::error_code ignored;
    const auto [name, path] = split_name(word);
    sources.push_back(fs::exists(fs::u8path(word), ignored) ? Source{"", word}
                                                            : Source{name, path});
  }
  for (const Input& input : operation.inputs) {
    const Attributes& path = session.parameters()[input.name];
    if (input.use == Input::Use::named && path.is_text())
      sources.push_back({input.name, path.text()});
  }
  return sources;
}

std::vector<Target> find_targets(const Registry& registry, const OperationDescriptor& operation,
                                 const Words& words) {
  Words outputs;
  for (const Output& output : operation.outputs) outputs.push_back(output.name);
  std::vector<Target> targets;
  for (const std::string& word : words) {
    auto [name, path] = split_name(word);
    // "z=5.tif" is a file's name, but "stak=a.h5" is a slip.
    if (suggestion(name, outputs).empty() || name.size() < 2) {
      name.clear();
      path = word;
    }
    const std::vector<Target> more = targets_for(registry, operation, name, path);
    targets.insert(targets.end(), more.begin(), more.end());
  }
  if (!targets.empty()) return targets;
  const Output& first = operation.outputs.front();
  if (first.kind == Kind::array) refuse(operation.name, " needs an output file: add -o FILE");
  return {{first.name, ""}};
}

/// With --repeat, from inputs in memory to outputs in memory. Otherwise the outputs stay pending.
Results plan_rounds(Session& session, Request request) {
  const Analyser& analyser = session.analyser();
  Observer& observer = session.observer();
  if (session.option("repeat").integer() == 1) return plan(analyser, request, observer);

  for (Argument& argument : std::get<Call>(request.work).arguments)
    argument.value = analyser.keep(argument.value, observer);
  Results results;
  session.repeat([&] {
    results.clear();
    results = plan(analyser, request, observer);
    for (auto& result : results) result.value = analyser.keep(result.value, observer);
    // The files need trying only once.
    request.deliveries.clear();
  });
  return results;
}

std::vector<Argument> open_sources(const OperationDescriptor& operation,
                                   const std::vector<Source>& sources, Session& session) {
  // --select and --axes are about the images, not a mask or a calibration beside them.
  const auto beside = [&](const Source& source) {
    return find_input(operation, source.input).use == Input::Use::named;
  };
  const auto streams = [&](const Source& source) {
    return find_input(operation, source.input).kind == Kind::stream;
  };
  Words paths;
  for (const Source& source : sources) {
    if (!beside(source) && !streams(source)) paths.push_back(source.from);
  }
  const Files& files = session.analyser().files();
  const std::vector<OpenFile> images =
      files.open_together(paths, session.open_options(), session.observer());
  const OpenOptions whole{session.open_options().format_options, "", ""};
  std::vector<Argument> arguments;
  arguments.reserve(sources.size());
  auto image = images.begin();
  for (const Source& source : sources) {
    const Value value = streams(source)  ? stream_at(source.from, whole.format_options)
                        : beside(source) ? files.open(source.from, whole, session.observer()).value
                                         : (image++)->value;
    arguments.push_back({source.input, value, source.label});
  }
  return arguments;
}

void check_stream_options(const OperationDescriptor& operation, const Session& session) {
  if (!takes_stream(operation)) return;
  if (session.option("repeat").integer() > 1) {
    refuse("--repeat cannot be used with ", operation.name, ": a stream's frames go by once");
  }
  if (!session.open_options().select.empty() || !session.open_options().axes.empty()) {
    refuse("--select and --axes do not apply to a stream");
  }
}

/// Runs `body`. Whoever is refused a folder as an output probably wants a file for each input.
template <class Body>
auto pointing_to_run(const Words& outputs, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    const auto is_refused_folder = [&](const std::string& word) {
      std::error_code ignored;
      const fs::path path = fs::u8path(word);
      return std::string_view(error.what()).substr(0, word.size() + 1) == word + ':' &&
             (!path.has_extension() || fs::is_directory(path, ignored));
    };
    if (std::none_of(outputs.begin(), outputs.end(), is_refused_folder)) throw;
    throw Error(
        error.status(),
        concat(error.what(), "\nTo write one file, give -o an extension, such as .tif. To write ",
               "a file for each input into a folder, use `plenor run` with a pipeline"));
  }
}

}  // namespace

Words call_for_viewer(const Invocation& invocation, const OperationDescriptor& operation) {
  const Session session(invocation, flags_of(operation));
  if (!session.arguments().outputs.empty()) refuse("the viewer takes no -o: use its Save as");
  for (const Parameter& option : common_options()) {
    if (option.name == "device" || option.name == "params") continue;
    if (session.option(option.name) == option.default_value) continue;
    refuse("the viewer does not take ", flag_of(option.name));
  }
  Words words{"--run", operation.name, session.option("device").text()};
  Attributes given = session.parameters();
  for (const Source& source : bind_sources(operation, find_sources(operation, session))) {
    if (!source.label.empty()) refuse("the viewer takes no label like '", source.label, "='");
    words.insert(words.end(), {"input", source.input, source.from});
    if (find_input(operation, source.input).use == Input::Use::named) given.erase(source.input);
  }
  const Attributes checked = check_parameters(operation.parameters, given);
  for (const auto& [name, value] : given.members()) {
    const bool is_flag = checked[name].type() == Attributes::Type::boolean;
    words.insert(words.end(), {"parameter", name, to_string(is_flag ? checked[name] : value)});
  }
  for (const auto& [name, value] : session.open_options().format_options.members()) {
    words.insert(words.end(), {"option", name, to_string(value)});
  }
  return words;
}

int run_operation(const Invocation& invocation, const OperationDescriptor& operation) {
  Session session(invocation, flags_of(operation));
  Call call{operation.name, {}, session.parameters()};
  for (const Input& input : operation.inputs) {
    if (input.use == Input::Use::named) call.parameters.erase(input.name);
  }
  const std::vector<Source> sources = bind_sources(operation, find_sources(operation, session));
  check_parameters(operation.parameters, call.parameters);
  check_stream_options(operation, session);
  // A driver that started only once the work had grown would start while frames wait.
  session.one_job = !takes_stream(operation);
  const Words& words = session.arguments().outputs;
  const std::vector<Target> targets =
      pointing_to_run(words, [&] { return find_targets(invocation.registry, operation, words); });
  std::vector<Delivery> files;
  for (const Target& target : targets) {
    call.outputs.push_back(target.output);
    if (!target.path.empty()) files.push_back({target.output, target.path, target.inside});
  }
  call.arguments = open_sources(operation, sources, session);
  Request request{std::move(call), files, session.open_options().format_options};

  Previews previews(session, targets);
  try {
    pointing_to_run(words, [&] {
      request.work = plan_rounds(session, request);
      previews.stop_refreshing();
      if (files.empty()) return session.print(std::get<Results>(request.work).front().value);
      compute(session.analyser(), request, session.observer());
    });
  } catch (const Error& error) {
    if (error.status() == Status::cancelled || takes_stream(operation)) previews.save_partial();
    throw;
  }
  session.finish();
  return 0;
}

}  // namespace plenor::cli
