// plenor OP INPUT... -o OUT
#include <filesystem>
#include <map>

#include "commands.hpp"
#include "plenor/acc/calls.hpp"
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

std::vector<Destination> destinations(const std::vector<Target>& targets,
                                      const std::vector<Value>& values) {
  std::vector<Destination> paired;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    paired.push_back({targets[i].path, targets[i].output, values[i], targets[i].inside});
  }
  return paired;
}

/// Writes the last previews beside the outputs, as OUT.partial.EXT.
void save_partial(Session& session, const std::vector<Target>& targets,
                  const std::map<std::string, Value>& previews) {
  std::vector<Destination> partial;
  for (const Target& target : targets) {
    const auto preview = previews.find(target.output);
    const fs::path path = fs::u8path(target.path);
    if (preview == previews.end() || !path.has_extension()) continue;
    const std::string extension = ".partial" + path.extension().u8string();
    partial.push_back(
        {fs::path(path).replace_extension(extension).u8string(), target.output, preview->second});
  }
  Observer uninterrupted;
  session.save(partial, uninterrupted);
  for (const Destination& written : partial) {
    session.report("the result so far is in " + written.path);
  }
}

/// With --repeat, from inputs in memory to outputs in memory. Otherwise the outputs stay pending.
std::vector<Value> compute(Session& session, Call call) {
  const Analyser& analyser = session.analyser();
  Observer& observer = session.observer();
  if (session.option("repeat").integer() == 1) return analyser.plan(call, observer);

  for (Argument& argument : call.arguments)
    argument.value = analyser.keep(argument.value, observer);
  std::vector<Value> outputs;
  session.repeat([&] {
    outputs.clear();
    outputs = analyser.plan(call, observer);
    for (Value& output : outputs) output = analyser.keep(output, observer);
  });
  return outputs;
}

std::vector<Argument> open_sources(const OperationDescriptor& operation,
                                   const std::vector<Source>& sources, Session& session) {
  // --select and --axes are about the images, not a mask or a calibration beside them.
  const auto beside = [&](const Source& source) {
    return find_input(operation, source.input).use == Input::Use::named;
  };
  Words paths;
  for (const Source& source : sources) {
    if (!beside(source)) paths.push_back(source.from);
  }
  const Files& files = session.analyser().files();
  const std::vector<OpenFile> images =
      files.open_together(paths, session.open_options(), session.observer());
  const OpenOptions whole{session.open_options().format_options, "", ""};
  std::vector<Argument> arguments;
  arguments.reserve(sources.size());
  auto image = images.begin();
  for (const Source& source : sources) {
    const OpenFile file =
        beside(source) ? files.open(source.from, whole, session.observer()) : *image++;
    arguments.push_back({source.input, file.value, source.label});
  }
  return arguments;
}

}  // namespace

int run_operation(const Invocation& invocation, const OperationDescriptor& operation) {
  Session session(invocation, flags_of(operation));
  Call call{operation.name, {}, session.parameters()};
  for (const Input& input : operation.inputs) {
    if (input.use == Input::Use::named) call.parameters.erase(input.name);
  }
  const std::vector<Source> sources = bind_sources(operation, find_sources(operation, session));
  check_parameters(operation.parameters, call.parameters);
  const std::vector<Target> targets =
      find_targets(invocation.registry, operation, session.arguments().outputs);
  for (const Target& target : targets) call.outputs.push_back(target.output);
  call.arguments = open_sources(operation, sources, session);

  std::map<std::string, Value> previews;
  session.observer().on_preview = [&](const std::string& output, const Value& value) {
    previews.insert_or_assign(output, value);
    session.interruption().be_patient();
  };
  try {
    const std::vector<Value> outputs = compute(session, call);
    if (targets.front().path.empty()) {
      session.print(outputs.front());
    } else {
      session.save(destinations(targets, outputs), session.observer());
    }
  } catch (const Error& error) {
    if (error.status() == Status::cancelled) save_partial(session, targets, previews);
    throw;
  }
  session.finish();
  return 0;
}

}  // namespace plenor::cli
