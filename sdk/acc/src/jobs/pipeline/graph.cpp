#include "jobs/pipeline/graph.hpp"

#include <filesystem>

#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

using Role = Pipeline::Step::Role;

std::vector<std::string> names_of(const Variables& variables) {
  std::vector<std::string> names;
  for (const auto& variable : variables) names.push_back(variable.first);
  return names;
}

/// Defaults that each name the one before twice would otherwise double without end.
constexpr std::size_t most_substituted = std::size_t{16} << 20U;

/// What a variable holds is never looked into again, so it stays text. `substituted` counts bytes.
std::string substitute(std::string_view text, const Variables& variables,
                       std::size_t& substituted) {
  std::string result;
  for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos) refuse("'", text, "' lacks a closing brace");
    const std::string name = name_of(text.substr(start + 2, end - start - 2));
    const auto found = variables.find(name);
    if (found == variables.end()) {
      if (name == "input" || name == "stem") refuse("${", name, "} needs an input file or folder");
      if (name == "output") refuse("${output} needs an output: add -o");
      refuse("there is no variable '", name, '\'', suggestion(name, names_of(variables)));
    }
    substituted += found->second.size();
    if (substituted > most_substituted) {
      refuse("the pipeline's variables grow beyond the limit of ", bytes_text(most_substituted));
    }
    result += concat(text.substr(0, start), found->second);
    text.remove_prefix(end + 1);
  }
  return result += text;
}

std::string stem_of(const std::string& input) {
  const std::filesystem::path path = std::filesystem::u8path(input);
  const std::filesystem::path stem = (path.has_filename() ? path : path.parent_path()).stem();
  return (lower_case(stem.extension().u8string()) == ".ome" ? stem.stem() : stem).u8string();
}

Variables complete(const std::vector<Pipeline::Variable>& declared, const Variables& given) {
  std::vector<std::string> known{"input", "output"};
  for (const Pipeline::Variable& variable : declared) known.push_back(variable.name);
  Variables variables;
  const auto set = [&](const std::string& name, const std::string& text) {
    variables[name] = text;
    if (name == "input") variables["stem"] = stem_of(text);
  };
  for (const auto& [name, text] : given) {
    if (std::count(known.begin(), known.end(), name_of(name)) == 0) {
      refuse("the pipeline has no variable '", name, '\'', suggestion(name, known));
    }
    set(name_of(name), text);
  }
  std::size_t substituted = 0;
  for (const auto& [name, fallback, summary] : declared) {
    if (variables.count(name) > 0) continue;
    if (!fallback) {
      refuse("the pipeline needs ", flag_of(name), summary.empty() ? "" : ": ", summary);
    }
    set(name, substitute(*fallback, variables, substituted));
  }
  return variables;
}

class Resolver {
 public:
  Resolver(const Registry& registry, Variables variables)
      : registry_(registry), variables_(std::move(variables)) {}

  void add(const Pipeline::Step& step) {
    Vertex vertex{step};
    if (step.role != Role::write) check_name(step.name);
    vertex.subject = substitute(step.subject, variables_, substituted_);
    for (const auto& [name, value] : step.parameters.members()) {
      if (value.is_text())
        vertex.parameters.set(name, substitute(value.text(), variables_, substituted_));
    }
    if (step.role == Role::read) {
      check_format_options(registry_, open_options_of(vertex.parameters).format_options);
    } else if (step.role == Role::operation) {
      resolve_operation(vertex);
    } else if (step.role == Role::write) {
      resolve_write(vertex);
    }
    graph_.push_back(std::move(vertex));
  }

  /// Marks what the writes depend on.
  std::vector<Vertex> finish() {
    bool writes = false;
    for (auto vertex = graph_.rbegin(); vertex != graph_.rend(); ++vertex) {
      if (vertex->role == Role::write) writes = vertex->used = true;
      if (!vertex->used) continue;
      for (const Link& link : vertex->links) {
        std::vector<std::string>& outputs = graph_[link.step].outputs;
        graph_[link.step].used = true;
        if (std::count(outputs.begin(), outputs.end(), link.output) == 0)
          outputs.push_back(link.output);
      }
    }
    if (!writes) refuse("the pipeline writes nothing");
    return std::move(graph_);
  }

 private:
  void check_name(const std::string& name) const {
    if (name.empty() || name.find_first_of(" \t\n.,=") != std::string::npos) {
      refuse("'", name, "' cannot name a step: it is empty, or holds a space, '.', ',' or '='");
    }
    for (const Vertex& earlier : graph_) {
      if (earlier.name == name) refuse("the name '", name, "' is taken by ", earlier.place);
    }
  }

  /// `format` picks the output if the source names none.
  Link link(const Source& source, const FormatDescriptor* format) const {
    const std::size_t dot = std::min(source.from.find('.'), source.from.size());
    const std::string name = source.from.substr(0, dot);
    const std::string output = source.from.substr(std::min(dot + 1, source.from.size()));
    std::vector<std::string> names;
    for (std::size_t step = 0; step < graph_.size(); ++step) {
      if (graph_[step].role == Role::write) continue;
      if (names.emplace_back(graph_[step].name) != name) continue;
      const OperationDescriptor* operation = graph_[step].operation;
      if (operation == nullptr && !output.empty()) refuse('\'', name, "' has no named outputs");
      if (operation == nullptr) return {source, step, ""};
      const bool by_format = output.empty() && format != nullptr;
      return {source, step,
              (by_format ? output_for_format(*operation, *format) : find_output(*operation, output))
                  .name};
    }
    refuse("no earlier step is named '", name, '\'', suggestion(name, names));
  }

  std::optional<Kind> kind_of(const Link& link) const {
    const OperationDescriptor* operation = graph_[link.step].operation;
    if (operation == nullptr) return std::nullopt;
    return find_output(*operation, link.output).kind;
  }

  void resolve_operation(Vertex& vertex) const {
    const OperationDescriptor& operation = registry_.operation(vertex.subject).descriptor;
    vertex.operation = &operation;
    check_parameters(operation.parameters, vertex.parameters);
    std::vector<Source> sources;
    for (const std::string& text : vertex.sources) {
      const std::vector<std::string_view> parts = split(text, "=");
      sources.push_back({parts.size() > 1 ? std::string(parts[0]) : "", std::string(parts.back())});
    }
    for (const Source& source : bind_sources(operation, sources)) {
      const Kind wanted = find_input(operation, source.input).kind;
      const Kind kind = kind_of(vertex.links.emplace_back(link(source, nullptr))).value_or(wanted);
      if (kind != wanted && !(wanted == Kind::stream && kind == Kind::array)) {
        refuse('\'', source.from, "' is of kind ", kind, ", but the input '", source.input,
               "' takes the kind ", wanted);
      }
    }
  }

  void resolve_write(Vertex& vertex) const {
    vertex.parameters = check_format_options(registry_, vertex.parameters);
    const FormatDescriptor* format =
        vertex.subject.empty() ? nullptr : &format_for_output(registry_, vertex.subject).descriptor;
    const auto kind = kind_of(vertex.links.emplace_back(link({"", vertex.sources.at(0)}, format)));
    if (format != nullptr && kind &&
        std::count(format->writes.begin(), format->writes.end(), *kind) == 0) {
      refuse("the format ", format->name, " cannot hold the ", *kind, " '", vertex.sources[0],
             '\'');
    }
  }

  const Registry& registry_;
  Variables variables_;
  std::size_t substituted_ = 0;
  std::vector<Vertex> graph_;
};

}  // namespace

std::vector<Vertex> resolve(const std::vector<Pipeline::Variable>& declared,
                            const std::vector<Pipeline::Step>& steps, const Registry& registry,
                            const Variables& given) {
  Resolver resolver(registry, complete(declared, given));
  for (const Pipeline::Step& step : steps) about(step.place, [&] { resolver.add(step); });
  return resolver.finish();
}

OpenOptions open_options_of(Attributes parameters) {
  OpenOptions options{{}, to_string(parameters["select"]), to_string(parameters["axes"])};
  parameters.erase("select");
  parameters.erase("axes");
  for (const auto& [name, value] : parameters.members()) {
    options.format_options.set(name_of(name), value);
  }
  return options;
}

}  // namespace plenor
