// plenor info, convert and view
#include <filesystem>

#include "commands/commands.hpp"
#include "output/printing.hpp"
#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/core/process.hpp"

namespace plenor::cli {
namespace {

/// Files, or a call if the first word names an operation.
Words viewer_words(const Invocation& invocation) {
  const Words& words = invocation.words;
  for (const OperationEntry& entry : invocation.registry.operations()) {
    if (words.empty() || entry.descriptor.name != words.front()) continue;
    return call_for_viewer(
        {invocation.registry, {words.begin() + 1, words.end()}, invocation.start},
        entry.descriptor);
  }
  const Arguments arguments = parse_arguments(words, {});
  if (!arguments.outputs.empty()) refuse("usage: plenor view [FILE]...");
  return arguments.positional;
}

}  // namespace

int info(const Invocation& invocation) {
  Session session(invocation, {});
  if (session.arguments().positional.size() != 1 || !session.arguments().outputs.empty()) {
    refuse("usage: plenor info FILE [--json]");
  }
  const auto [value, format] = session.open(session.arguments().positional.front());
  const bool as_json = session.option("json").boolean();
  const Spec& spec = value.spec();
  Attributes facts =
      Attributes::group({{"format", format->descriptor.name}, {"kind", to_string(spec.kind)}});
  if (spec.kind == Kind::array) {
    facts.set("shape", as_json ? abi::to_tree(spec.shape) : to_string(spec.shape))
        .set("dtype", to_string(spec.dtype))
        .set("axes", spec.axes)
        .set("bytes", as_json ? Attributes(spec.bytes()) : bytes_text(spec.bytes()));
  } else if (spec.kind == Kind::table) {
    Words columns;
    for (const auto& column : value.content().members()) columns.push_back(column.name);
    facts.set("rows", value.content().rows()).set("columns", columns);
  }
  if (as_json || spec.attributes.size() > 0) {
    facts.set("attributes", spec.attributes.is_none() ? Attributes::group() : spec.attributes);
  }
  if (session.leads()) print_tree(facts, as_json);
  return 0;
}

int convert(const Invocation& invocation) {
  Session session(invocation, {});
  const Arguments& arguments = session.arguments();
  if (arguments.positional.size() != 1 || arguments.outputs.empty()) {
    refuse("usage: plenor convert IN -o OUT");
  }
  for (const std::string& path : arguments.outputs) require_writable(invocation.registry, path);
  const Value value = session.open(arguments.positional.front()).value;
  const Attributes& name = value.spec().attributes["made_by"]["output"];
  std::vector<Destination> destinations;
  for (const std::string& path : arguments.outputs) {
    destinations.push_back({path, name.is_text() ? name.text() : "", value});
  }
  Attributes options = session.open_options().format_options;
  session.analyser().save(destinations, options.set("exact", true), session.observer());
  session.finish();
  return 0;
}

int view(const Invocation& invocation) {
  const Words words = viewer_words(invocation);
  Words command{std::filesystem::u8path(program_path()).replace_filename("plenor-view").u8string()};
  command.insert(command.end(), words.begin(), words.end());
  try {
    become(command);
  } catch (const Error& error) {
    fail(error.what(), ". The viewer is built only where Qt 6 is: scripts/build installs it");
  }
}

}  // namespace plenor::cli
