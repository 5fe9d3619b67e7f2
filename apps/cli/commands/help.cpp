// plenor help
#include <fmt/core.h>

#include "commands/commands.hpp"
#include "output/printing.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::cli {
namespace {

std::string upper_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

void print_parameters(const char* title, const std::vector<Parameter>& parameters) {
  if (!parameters.empty()) fmt::print("\n{}\n", title);
  for (const Parameter& parameter : parameters) {
    std::string form = form_of(parameter);
    std::string rules = rules_of(parameter);
    if (form.size() > 60) {
      rules += concat(rules.empty() ? "" : "; ", "the names are ", join(parameter.choices, ", "));
      form = parameter.type == Parameter::Type::choice ? "NAME"
                                                       : form.substr(0, form.find('|')) + "|NAME";
    }
    print_entry(flag_of(parameter.name) + (form.empty() ? "" : " " + form),
                parameter.summary + (rules.empty() ? "" : " (" + rules + ")"));
  }
}

std::string usage_of(const Input& input) {
  std::string name = upper_case(input.name);
  switch (input.use) {
    case Input::Use::optional: return '[' + name + ']';
    case Input::Use::repeated: return name + "...";
    case Input::Use::named: return flag_of(input.name) + " FILE";
    default: return name;
  }
}

void print_operation(const OperationDescriptor& operation) {
  std::string usage = "plenor " + operation.name;
  for (const Input& input : operation.inputs) {
    if (input.use != Input::Use::named) usage += ' ' + usage_of(input);
  }
  const bool prints = operation.outputs.front().kind != Kind::array;
  fmt::print("Usage: {} {} [--PARAMETER VALUE]...\n\n", usage, prints ? "[-o OUT]" : "-o OUT");
  print_entry("", operation.summary, 0);
  if (!operation.details.empty()) print_entry("", '\n' + operation.details, 0);
  if (!operation.inputs.empty()) fmt::print("\nInputs\n");
  for (const Input& input : operation.inputs) print_entry(usage_of(input), input.summary);
  fmt::print("\nOutputs (-o FILE takes the first that its format holds; -o NAME=FILE any)\n");
  for (const Output& output : operation.outputs) print_entry(output.name, output.summary);
  print_parameters("Parameters", operation.parameters);
  if (!operation.example.command.empty()) {
    fmt::print("\nExample\n  plenor {} {}\n", operation.name, operation.example.command);
  }
  fmt::print("\n`plenor help options` shows the options of every operation.\n");
}

void print_format(const FormatDescriptor& format) {
  print_parameters(concat("Options of the format ", format.name).c_str(), format.options);
}

void print_overview() {
  fmt::print("plenor runs imaging operations on any CPU or GPU.\n\nUsage\n");
  constexpr std::size_t indent = 42;
  print_entry("plenor OP INPUT... -o OUT [OPTION]...",
              "Run an operation; OUT's extension picks the format", indent);
  for (const Command& command : commands) {
    print_entry(concat("plenor ", command.name, ' ', command.usage), command.summary, indent);
  }
  print_entry("plenor --version", "Show the version", indent);
  fmt::print("\nExit status: 0 done, 1 failed, 2 wrong call, 130 interrupted.\n");
}

}  // namespace

int help(const Invocation& invocation) {
  const Registry& registry = invocation.registry;
  if (invocation.words.size() > 1) refuse("usage: plenor help [OP]");
  if (invocation.words.empty()) {
    print_overview();
    return 0;
  }
  const std::string& topic = invocation.words.front();
  if (topic == "--markdown") {
    print_reference(registry);
    return 0;
  }
  for (const Command& command : commands) {
    if (topic != command.name) continue;
    fmt::print("Usage: plenor {} {}\n\n", command.name, command.usage);
    print_entry("", command.summary, 0);
    if (command.parameters != nullptr) print_parameters("Parameters", command.parameters());
    return 0;
  }
  if (topic == "options") print_parameters("Options of every operation", common_options());
  bool found = topic == "options";
  for (const FormatEntry& entry : registry.formats()) {
    const FormatDescriptor& format = entry.descriptor;
    if (topic == format.name) fmt::print("{} ({})\n", format.summary, join(format.extensions, " "));
    if (topic == format.name || topic == "options") print_format(format);
    found = found || topic == format.name;
  }
  for (const SourceEntry& entry : registry.sources()) {
    const SourceDescriptor& source = entry.descriptor;
    if (topic != source.name && topic != "options") continue;
    if (topic == source.name) fmt::print("{} ({})\n", source.summary, source.address);
    print_parameters(concat("Options of the source ", source.name).c_str(), source.options);
    found = true;
  }
  if (!found) print_operation(registry.operation(topic).descriptor);
  return 0;
}

}  // namespace plenor::cli
