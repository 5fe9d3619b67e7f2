// plenor help --markdown
#include <fmt/core.h>

#include "commands/commands.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::cli {
namespace {

/// Descriptors are plain text, with code between backticks.
std::string escaped(std::string_view text, bool in_table = false) {
  std::string safe;
  bool in_code = false;
  for (const char letter : text) {
    in_code = in_code != (letter == '`');
    const bool is_markup = std::string_view("*<[\\").find(letter) != std::string_view::npos;
    if ((is_markup && !in_code) || (letter == '|' && in_table)) safe += '\\';
    safe += letter == '\n' && in_table ? ' ' : letter;
  }
  return safe;
}

void print_row(const std::string& name, const std::string& kind, const std::string& summary) {
  fmt::print("| `{}` | {} | {} |\n", name, escaped(kind, true), escaped(summary, true));
}

void print_section(const OperationDescriptor& operation) {
  fmt::print("\n## {}\n\n{}.\n", operation.name, escaped(operation.summary));
  if (!operation.details.empty()) fmt::print("\n{}\n", escaped(operation.details));
  fmt::print("\n| Name | Is | Meaning |\n|---|---|---|\n");
  for (const Input& input : operation.inputs) {
    const bool named = input.use == Input::Use::named;
    const std::string use = input.use == Input::Use::required
                                ? ""
                                : concat(named ? Input::Use::optional : input.use, ' ');
    print_row(named ? flag_of(input.name) : input.name, concat(use, "input ", input.kind),
              input.summary);
  }
  for (const Output& output : operation.outputs) {
    print_row(output.name, concat("output ", output.kind), output.summary);
  }
  for (const Parameter& parameter : operation.parameters) {
    const std::string form = form_of(parameter);
    const std::string rules = rules_of(parameter);
    print_row(flag_of(parameter.name), form.empty() ? "flag" : concat('`', form, '`'),
              parameter.summary + (rules.empty() ? "" : " (" + rules + ")"));
  }
  if (operation.example.command.empty()) return;
  fmt::print("\nExample: `plenor {} {}`\n", operation.name, operation.example.command);
}

}  // namespace

void print_reference(const Registry& registry) {
  fmt::print(
      "# Operations\n\n"
      "`plenor help --markdown` makes this page from the operations' descriptors, so edit those.\n"
      "In pipelines, hosts and Python, the parameter `--z-a` is `z_a`.\n\n"
      "| Operation | Does |\n|---|---|\n");
  for (const OperationEntry& entry : registry.operations()) {
    std::string anchor = lower_case(entry.descriptor.name);
    anchor.erase(std::remove(anchor.begin(), anchor.end(), '.'), anchor.end());
    fmt::print("| [{}](#{}) | {} |\n", entry.descriptor.name, anchor,
               escaped(entry.descriptor.summary, true));
  }
  for (const OperationEntry& entry : registry.operations()) print_section(entry.descriptor);
}

}  // namespace plenor::cli
