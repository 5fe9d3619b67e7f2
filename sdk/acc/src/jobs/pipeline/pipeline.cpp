#include "plenor/acc/pipeline.hpp"

#include <filesystem>

#include "jobs/pipeline/graph.hpp"
#include "plenor/acc/run.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

using Role = Pipeline::Step::Role;
using Outputs = std::map<std::string, Value>;

Value open(const Vertex& vertex, const Analyser& analyser, const OpenOptions& overrides,
           Observer& observer) {
  OpenOptions options = open_options_of(vertex.parameters);
  if (!overrides.select.empty()) options.select = overrides.select;
  if (!overrides.axes.empty()) options.axes = overrides.axes;
  for (const auto& [name, value] : overrides.format_options.members()) {
    options.format_options.set(name, value);
  }
  return analyser.files().open(vertex.subject, options, observer).value;
}

Outputs plan_step(const Vertex& step, const std::vector<Vertex>& graph,
                  const std::vector<Outputs>& earlier, const Attributes& format_options,
                  const Analyser& analyser, Observer& observer) {
  Call call{step.subject, {}, step.parameters, step.outputs};
  for (const Link& link : step.links) {
    call.arguments.push_back(
        {link.source.input, earlier[link.step].at(link.output), link.source.label});
  }
  Request request{std::move(call), {}, format_options};
  for (const Vertex& write : graph) {
    if (write.role != Role::write || write.subject.empty()) continue;
    const Link& link = write.links.front();
    if (&graph[link.step] == &step)
      request.deliveries.push_back({link.output, write.subject, "", write.parameters});
  }
  Outputs outputs;
  for (const Pipeline::Result& result : plan(analyser, request, observer))
    outputs.emplace(step.outputs[outputs.size()], result.value);
  return outputs;
}

void prepare_folder(const Registry& registry, const std::string& file) {
  const std::filesystem::path folder =
      std::filesystem::u8path(file_of_output(registry, file)).parent_path();
  std::error_code fault;
  if (!folder.empty()) std::filesystem::create_directories(folder, fault);
  if (fault) fail(folder.u8string(), ": ", fault.message());
  require_writable(registry, file);
}

}  // namespace

Pipeline& Pipeline::variable(Variable declared) {
  declared.name = name_of(declared.name);
  for (const Variable& earlier : variables_) {
    if (earlier.name == declared.name)
      refuse("the variable '", declared.name, "' is declared twice");
  }
  variables_.push_back(std::move(declared));
  return *this;
}

Pipeline& Pipeline::add(Step step) {
  if (step.place.empty()) step.place = concat("step ", steps_.size() + 1);
  steps_.push_back(std::move(step));
  return *this;
}

Pipeline& Pipeline::input(std::string name) {
  return add({Role::input, std::move(name), {}, {}, {}, {}});
}

Pipeline& Pipeline::read(std::string name, std::string file, Attributes options) {
  return add({Role::read, std::move(name), std::move(file), {}, std::move(options), {}});
}

Pipeline& Pipeline::step(std::string name, std::string operation, std::vector<std::string> sources,
                         Attributes parameters) {
  return add({Role::operation,
              std::move(name),
              std::move(operation),
              std::move(sources),
              std::move(parameters),
              {}});
}

Pipeline& Pipeline::write(std::string source, std::string file, Attributes options) {
  return add({Role::write, {}, std::move(file), {std::move(source)}, std::move(options), {}});
}

std::vector<std::string> Pipeline::check(const Registry& registry, const Variables& given) const {
  std::vector<std::string> files;
  for (const Vertex& vertex : resolve(variables_, steps_, registry, given)) {
    if (vertex.role == Role::write && !vertex.subject.empty()) files.push_back(vertex.subject);
  }
  return files;
}

std::vector<Target> Pipeline::hand_back_shared_tables(const Registry& registry, Variables given) {
  const std::vector<Vertex> graph = resolve(variables_, steps_, registry, given);
  const std::filesystem::path input = std::filesystem::u8path(given["input"]);
  given["input"] = (input.parent_path() / ("another " + input.filename().u8string())).u8string();
  const std::vector<Vertex> other = resolve(variables_, steps_, registry, given);
  std::vector<Target> targets;
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const Vertex& write = graph[i];
    if (write.role != Role::write) continue;
    const Link& link = write.links.front();
    const Vertex& source = graph[link.step];
    const bool shared = !write.subject.empty() && write.subject == other[i].subject &&
                        source.operation != nullptr &&
                        find_output(*source.operation, link.output).kind == Kind::table;
    if (shared) {
      prepare_folder(registry, write.subject);
      steps_[i] = {Role::write, {}, {}, {concat(source.name, '.', link.output)}, {}, write.place};
    }
    if (shared || write.subject.empty()) {
      targets.push_back({link.output, write.subject, "", write.parameters});
    }
  }
  return targets;
}

std::vector<Pipeline::Result> Pipeline::run(const Analyser& analyser, const Bindings& bindings,
                                            Observer& observer) const {
  const std::vector<Vertex> graph =
      resolve(variables_, steps_, analyser.registry(), bindings.variables);
  std::vector<Outputs> values(graph.size());
  const auto for_each = [&](Role role, const auto& visit) {
    for (std::size_t i = 0; i < graph.size(); ++i) {
      if (graph[i].role != role) continue;
      if (graph[i].used) {
        about(graph[i].place, [&] { visit(graph[i], values[i]); });
      } else {
        observer.log(Level::warning, concat(graph[i].place, ": nothing that is written uses '",
                                            graph[i].name, "', so it is left out"));
      }
    }
  };

  // Some plans compute, so all that can fail cheaply comes before them.
  for_each(Role::input, [&](const Vertex& vertex, Outputs& outputs) {
    const auto given = bindings.inputs.find(vertex.name);
    if (given == bindings.inputs.end()) refuse("the input '", vertex.name, "' is not given");
    outputs.emplace("", given->second);
  });
  for_each(Role::read, [&](const Vertex& vertex, Outputs& outputs) {
    outputs.emplace("", open(vertex, analyser, bindings.options, observer));
  });
  for_each(Role::write, [&](const Vertex& vertex, Outputs& /*outputs*/) {
    if (!vertex.subject.empty()) prepare_folder(analyser.registry(), vertex.subject);
  });
  for_each(Role::operation, [&](const Vertex& vertex, Outputs& outputs) {
    outputs = plan_step(vertex, graph, values, bindings.options.format_options, analyser, observer);
  });

  std::vector<Destination> destinations;
  std::vector<Result> results;
  for_each(Role::write, [&](const Vertex& vertex, Outputs& /*outputs*/) {
    const Link& link = vertex.links.front();
    const Value& value = values[link.step].at(link.output);
    if (vertex.subject.empty()) {
      results.push_back({link.source.from, value});
    } else {
      destinations.push_back({vertex.subject, link.output, value, "", vertex.parameters});
    }
  });
  values.clear();
  analyser.save(destinations, bindings.options.format_options, observer);
  return results;
}

}  // namespace plenor
