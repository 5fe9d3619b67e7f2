// plenor run PIPELINE.xml [INPUT]...
#include "plenor/acc/run.hpp"

#include <filesystem>

#include "commands/commands.hpp"
#include "output/joined_table.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor::cli {
namespace {

namespace fs = std::filesystem;

/// One run of the pipeline.
struct Item {
  Variables variables;
  /// It was found in a folder, under an extension that no format reads.
  bool may_be_a_note = false;
};

std::vector<Parameter> flags_of(const Pipeline& pipeline) {
  using Type = Parameter::Type;
  std::vector flags{Parameter::of(Type::text, "set", ""), Parameter::of(Type::text, "input", "")};
  for (const Pipeline::Variable& variable : pipeline.variables()) {
    // One that is named like a common option is set with --set.
    if (find_parameter(common_options(), variable.name) == nullptr) {
      flags.push_back(Parameter::of(Type::text, variable.name, variable.summary));
    }
  }
  return flags;
}

Variables given_variables(const Session& session) {
  Variables variables;
  for (const auto& [name, value] : session.parameters().members()) {
    if (name != "set") variables[name] = to_string(value);
  }
  const Arguments& arguments = session.arguments();
  for (const std::string& setting :
       arguments.flags.has("set") ? arguments.flags["set"].texts() : Words()) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) refuse("--set: '", setting, "' is not NAME=VALUE");
    variables[name_of(setting.substr(0, equals))] = setting.substr(equals + 1);
  }
  if (arguments.outputs.size() > 1) refuse("a pipeline takes -o once; use variables for more");
  if (!arguments.outputs.empty()) variables["output"] = arguments.outputs.front();
  return variables;
}

bool is_read_by_a_format(const Registry& registry, const fs::path& path) {
  const std::string extension =
      lower_case((path.has_filename() ? path : path.parent_path()).extension().u8string());
  return std::any_of(registry.formats().begin(), registry.formats().end(), [&](const auto& format) {
    const Words& known = format.descriptor.extensions;
    return format.descriptor.reads && std::count(known.begin(), known.end(), extension) > 0;
  });
}

/// A store such as NAME.zarr counts as a file.
bool is_folder(const Registry& registry, const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && !is_read_by_a_format(registry, path);
}

/// Its files, or if it has none its folders, in natural order and without the hidden ones.
Words entries_of(const Registry& registry, const std::string& folder) {
  Words files;
  Words folders;
  std::error_code fault;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::u8path(folder), fault)) {
    if (entry.path().filename().u8string()[0] == '.') continue;
    (is_folder(registry, entry.path()) ? folders : files).push_back(entry.path().u8string());
  }
  if (fault) fail(folder, ": ", fault.message());
  Words& entries = files.empty() ? folders : files;
  if (entries.empty()) fail(folder, ": the folder is empty");
  std::sort(entries.begin(), entries.end(), natural_less);
  return entries;
}

std::vector<Item> items_of(const Registry& registry, const Words& inputs, const Variables& given) {
  if (inputs.empty()) return {{given}};
  if (given.count("input") > 0) refuse("give either --input or a list of inputs");
  std::vector<Item> items;
  for (const std::string& input : inputs) {
    const bool folder = is_folder(registry, fs::u8path(input));
    for (const std::string& file : folder ? entries_of(registry, input) : Words{input}) {
      const fs::path path = fs::u8path(file);
      Item item{given, folder && !fs::is_directory(path) && !is_read_by_a_format(registry, path)};
      item.variables["input"] = file;
      items.push_back(std::move(item));
    }
  }
  return items;
}

/// Leaves out the notes and logs that lie among the inputs.
void drop_notes(Session& session, std::vector<Item>& items) {
  const auto is_note = [&](const Item& item) {
    if (!item.may_be_a_note) return false;
    try {
      session.open(item.variables.at("input"));
      return false;
    } catch (const Error& error) {
      session.report(concat("skipped ", error.what()));
      return true;
    }
  };
  items.erase(std::remove_if(items.begin(), items.end(), is_note), items.end());
  if (items.empty()) fail("none of the inputs is in a known format");
}

/// No run may write what another one writes or reads.
void check_all(const Pipeline& pipeline, const Registry& registry, const std::vector<Item>& items,
               const std::vector<Target>& shared) {
  const auto identity = [](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(fs::u8path(path)));
  };
  const auto input_of = [](const Item& item) {
    return item.variables.count("input") > 0 ? item.variables.at("input") : "";
  };
  std::map<fs::path, const Item*> owners;
  for (const Item& item : items) {
    if (!input_of(item).empty()) owners.emplace(identity(input_of(item)), &item);
  }
  for (const Item& item : items) {
    for (const std::string& file : pipeline.check(registry, item.variables)) {
      const Item* owner = owners.emplace(identity(file), &item).first->second;
      if (owner != &item) {
        refuse("the runs for ", input_of(*owner), " and ", input_of(item), " would both use ", file,
               "; give each output a name of its own with ${stem}");
      }
    }
  }
  for (const Target& table : shared) {
    if (!table.path.empty() && !owners.emplace(identity(table.path), nullptr).second) {
      refuse(table.path,
             " is to hold the table of all runs, but is also an input or another output");
    }
  }
}

/// Prints the run's results, but for those that have a file in `shared`: they join `tables`.
void run_item(Session& session, const Pipeline& pipeline, const Item& item,
              const std::vector<Target>& shared, std::vector<Attributes>& tables) {
  const Pipeline::Bindings bindings{item.variables, {}, session.open_options()};
  Results results =
      plan(session.analyser(), {PipelineCall{pipeline, bindings}}, session.observer());
  // A run that fails adds rows to no table.
  for (auto& [name, value] : results) {
    if (value.spec().kind == Kind::array) refuse('\'', name, "' is an array: write it to a file");
    value = session.analyser().keep(value, session.observer());
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (i < shared.size() && !shared[i].path.empty()) {
      join_rows(tables[i], item.variables.at("input"), results[i].value.content());
    } else {
      session.print(results[i].value);
    }
  }
}

void save_tables(Session& session, const std::vector<Target>& shared,
                 const std::vector<Attributes>& tables) {
  std::vector<Destination> files;
  for (std::size_t i = 0; i < shared.size(); ++i) {
    if (tables[i].is_none()) continue;
    files.push_back(
        {shared[i].path, shared[i].output, Value(Spec::table(), tables[i]), "", shared[i].options});
  }
  if (!files.empty()) session.save(files, session.observer());
}

/// Returns how many failed.
std::size_t run_items(Session& session, const Pipeline& pipeline, const std::vector<Item>& items,
                      const std::vector<Target>& shared) {
  std::vector<Attributes> tables(shared.size());
  std::size_t failures = 0;
  for (const Item& item : items) {
    try {
      run_item(session, pipeline, item, shared, tables);
    } catch (const Error& error) {
      if (items.size() == 1 || error.status() == Status::cancelled || session.cluster() != nullptr)
        throw;
      const std::string& input = item.variables.at("input");
      const bool named = std::string_view(error.what()).find(input) != std::string_view::npos;
      session.report(named ? error.what() : concat(input, ": ", error.what()));
      ++failures;
    }
  }
  save_tables(session, shared, tables);
  return failures;
}

}  // namespace

int run_pipeline(const Invocation& invocation) {
  if (invocation.words.empty() || invocation.words.front()[0] == '-') {
    refuse("usage: plenor run PIPELINE.xml [INPUT]... [-o OUT] [--VARIABLE VALUE]...");
  }
  Pipeline pipeline = Pipeline::from_file(invocation.words.front());
  Session session(invocation, flags_of(pipeline));
  const Words& words = session.arguments().positional;
  std::vector<Item> items = items_of(invocation.registry, Words(words.begin() + 1, words.end()),
                                     given_variables(session));
  session.one_job = items.size() == 1;
  const bool many = words.size() > 2 ||
                    (words.size() == 2 && is_folder(invocation.registry, fs::u8path(words[1])));
  drop_notes(session, items);
  const std::vector<Target> shared =
      many ? pipeline.hand_back_shared_tables(invocation.registry, items.front().variables)
           : std::vector<Target>();
  check_all(pipeline, invocation.registry, items, shared);
  session.analyser();

  std::size_t failures = 0;
  session.repeat([&] { failures = run_items(session, pipeline, items, shared); });
  if (failures > 0) session.report(concat(failures, " of ", items.size(), " inputs failed"));
  session.finish(failures == 0);
  return failures > 0 ? 1 : 0;
}

}  // namespace plenor::cli
