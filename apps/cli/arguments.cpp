#include "arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "plenor/core/parameters.hpp"

namespace plenor::cli {

Attributes Arguments::given(const std::vector<Parameter>& parameters) const {
  Attributes found = Attributes::group();
  for (const Parameter& parameter : parameters) {
    if (!flags.has(parameter.name)) continue;
    const Words& texts = flags[parameter.name].texts();
    found.set(parameter.name,
              parameter.type == Parameter::Type::spans ? join(texts, ",") : texts.back());
  }
  return found;
}

Arguments parse_arguments(const Words& words, const std::vector<Parameter>& parameters) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  const CLI::Option* outputs = app.add_option("-o,--output")->take_all();
  std::vector<std::pair<std::string, const CLI::Option*>> options;
  Words known{"--output"};
  for (const Parameter& parameter : parameters) {
    const std::string flag = flag_of(parameter.name);
    if (std::count(known.begin(), known.end(), flag) > 0) continue;
    known.push_back(flag);
    const std::string as_named = "--" + parameter.name;
    const std::string names = flag == as_named ? flag : concat(flag, ',', as_named);
    const bool is_flag = parameter.type == Parameter::Type::flag;
    options.emplace_back(parameter.name,
                         (is_flag ? app.add_flag(names) : app.add_option(names))->take_all());
  }

  // All that follows "--" is a file, whatever it looks like.
  const auto end_of_flags = std::find(words.begin(), words.end(), "--");
  try {
    app.parse(Words(std::make_reverse_iterator(end_of_flags), words.rend()));
  } catch (const CLI::ArgumentMismatch&) {
    refuse(*std::prev(end_of_flags), " needs a value");
  } catch (const CLI::Error& error) {
    refuse(error.what());
  }

  Arguments arguments{app.remaining(), outputs->results(), Attributes::group()};
  for (const std::string& word : arguments.positional) {
    if (word.size() > 1 && word[0] == '-') {
      const std::string flag = word.substr(0, word.find('='));
      refuse("unknown flag ", flag, suggestion(flag, known));
    }
  }
  if (end_of_flags != words.end()) {
    arguments.positional.insert(arguments.positional.end(), end_of_flags + 1, words.end());
  }
  for (const auto& [name, option] : options) {
    if (option->count() > 0) arguments.flags.set(name, option->results());
  }
  return arguments;
}

}  // namespace plenor::cli
