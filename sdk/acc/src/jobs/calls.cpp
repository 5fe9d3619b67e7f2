#include "plenor/acc/calls.hpp"

#include <utility>

#include "files/output_file.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {
namespace {

template <class Port>
const Port& find_port(const OperationDescriptor& operation, const std::vector<Port>& ports,
                      std::string_view name, const char* what) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (port.name == name) return port;
    names.push_back(port.name);
  }
  refuse(operation.name, " has no ", what, " '", name, "' (it has ",
         names.empty() ? "none" : join(names, ", "), ')', suggestion(name, names));
}

template <class Item>
bool contains(const std::vector<Item>& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

/// Formats and sources may share an option's name, each with its own choices, so one must accept
/// the value.
void check_format_option(const Registry& registry, const std::string& name,
                         const Attributes& value) {
  std::vector<std::string> known;
  std::vector<std::string> refusals;
  const auto accepts = [&](const auto& entry) {
    for (const Parameter& option : entry.descriptor.options) {
      known.push_back(flag_of(option.name));
      if (option.name != name) continue;
      try {
        check_parameter(option, value);
        return true;
      } catch (const Error& error) {
        refusals.push_back(concat(error.what(), " (", entry.descriptor.name, ')'));
      }
    }
    return false;
  };
  if (std::any_of(registry.formats().begin(), registry.formats().end(), accepts)) return;
  if (std::any_of(registry.sources().begin(), registry.sources().end(), accepts)) return;
  if (!refusals.empty()) refuse(join(refusals, "\n"));
  refuse("no format has the option ", flag_of(name), suggestion(flag_of(name), known));
}

}  // namespace

const Input& find_input(const OperationDescriptor& operation, std::string_view name) {
  return find_port(operation, operation.inputs, name, "input");
}

const Output& find_output(const OperationDescriptor& operation, std::string_view name) {
  if (name.empty()) return operation.outputs.front();
  return find_port(operation, operation.outputs, name, "output");
}

void check_inputs(const OperationDescriptor& operation, const std::vector<std::string>& names) {
  for (const std::string& name : names) find_input(operation, name);
  for (const Input& input : operation.inputs) {
    const auto count = std::count(names.begin(), names.end(), input.name);
    const bool repeated = input.use == Input::Use::repeated;
    if (count == 0 && (repeated || input.use == Input::Use::required)) {
      refuse(operation.name, " needs the input '", input.name, "': ", input.summary);
    }
    if (count > 1 && !repeated) refuse(operation.name, " takes the input '", input.name, "' once");
  }
}

std::vector<Source> bind_sources(const OperationDescriptor& operation,
                                 std::vector<Source> sources) {
  const std::vector<Input>& inputs = operation.inputs;
  const auto is_taken = [&](const Input& input) {
    return std::any_of(sources.begin(), sources.end(),
                       [&](const Source& source) { return source.input == input.name; });
  };
  std::vector<std::string> names;
  for (Source& source : sources) {
    const bool bound = std::any_of(inputs.begin(), inputs.end(),
                                   [&](const Input& input) { return input.name == source.input; });
    const auto next = std::find_if(inputs.begin(), inputs.end(), [&](const Input& input) {
      return input.use == Input::Use::repeated ||
             (source.input.empty() && input.use != Input::Use::named && !is_taken(input));
    });
    if (!bound && next != inputs.end()) {
      source.label = std::exchange(source.input, next->name);
    } else if (source.input.empty()) {
      refuse(operation.name, " takes no further input, so '", source.from, "' is one too many");
    }
    names.push_back(source.input);
  }
  check_inputs(operation, names);
  return sources;
}

const Output& output_for_format(const OperationDescriptor& operation,
                                const FormatDescriptor& format) {
  for (const Output& output : operation.outputs) {
    const std::string content = output.content.empty() ? to_string(output.kind) : output.content;
    if (contains(format.holds, content) && contains(format.writes, output.kind)) return output;
  }
  for (const Output& output : operation.outputs) {
    if (contains(format.writes, output.kind)) return output;
  }
  refuse("the format ", format.name, " holds none of the outputs of ", operation.name,
         "; see `plenor help ", operation.name, '`');
}

std::vector<Target> targets_for(const Registry& registry, const OperationDescriptor& operation,
                                const std::string& output, const std::string& path) {
  const FormatDescriptor& format = format_for_output(registry, path).descriptor;
  const Output& chosen = about(path, [&]() -> const Output& {
    return output.empty() ? output_for_format(operation, format) : find_output(operation, output);
  });
  require_writable(registry, path);
  std::vector<Target> targets{{chosen.name, path}};
  for (const Output& other : operation.outputs) {
    if (names_folder(registry, path) && &other != &chosen && !other.companion.empty()) {
      targets.push_back({other.name, path, other.companion});
    }
  }
  return targets;
}

Attributes check_format_options(const Registry& registry, const Attributes& options) {
  Attributes checked;
  for (const auto& [name, value] : options.members()) {
    check_format_option(registry, name_of(name), value);
    checked.set(name_of(name), value);
  }
  return checked;
}

}  // namespace plenor
