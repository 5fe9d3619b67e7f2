#include "loading/kernel_files/kernel_file.hpp"

#include <filesystem>
#include <set>

#include "loading/kernel_files/window_pass.hpp"
#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/plugin/point.hpp"

namespace plenor {
namespace kernel_files {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_source = 4U << 20U;

/// Makes the driver's log count lines as the user's editor does.
std::string line_mark(std::size_t line, std::string file) {
  const auto ends_the_literal = [](char c) {
    return c == '"' || static_cast<unsigned char>(c) < ' ';
  };
  std::replace_if(file.begin(), file.end(), ends_the_literal, '_');
  std::replace(file.begin(), file.end(), '\\', '/');
  return concat("\n#line ", line, " \"", file, "\"\n");
}

/// The file in `#include "file"`, or "" for any other line.
std::string_view included_by(std::string_view line) {
  const std::vector<std::string_view> pieces = split(line, "\"");
  const bool includes =
      pieces.size() > 2 && pieces[0].substr(0, 1) == "#" && trim(pieces[0].substr(1)) == "include";
  return includes ? pieces[1] : "";
}

/// With the files that it includes, once each: a driver would not know where to look for them.
std::string expanded(const fs::path& file, std::set<fs::path>& seen) {
  if (!seen.insert(fs::weakly_canonical(file)).second) return "";
  const std::string name = file.u8string();
  const std::string text = read_text_file(name, largest_source);
  if (text.find('\0') != std::string::npos) fail(name, ": this is not a text file");
  std::string source = line_mark(1, name);
  for (std::size_t at = 0, number = 1; at < text.size(); ++number) {
    const std::string_view line = std::string_view(text).substr(at, text.find('\n', at) - at);
    at += line.size() + 1;
    const std::string_view included = included_by(line);
    if (included.empty()) {
      source += concat(line, '\n');
    } else {
      source += about(concat(name, ':', number),
                      [&] { return expanded(file.parent_path() / fs::u8path(included), seen); });
      source += line_mark(number + 1, name);
    }
  }
  return source;
}

plugin::Value add_expression(plugin::Job& job, const Recipe& recipe, const std::string& source) {
  plugin::PointStep step{source};
  step.dtype = recipe.output_types.front();
  for (const Parameter& parameter : recipe.descriptor.parameters) {
    step.numbers.set(parameter.name, number_for(parameter, job.parameter(parameter.name)));
    for (const std::string& choice : parameter.choices) {
      step.numbers.set(constant_for(parameter, choice), number_for(parameter, choice));
    }
  }
  std::vector<plugin::Argument> operands;
  operands.reserve(recipe.descriptor.inputs.size());
  for (const Input& input : recipe.descriptor.inputs) {
    operands.push_back({input.name, job.input(input.name)});
  }
  return add_point(job, step, operands);
}

class KernelFile {
 public:
  KernelFile(fs::path source, Recipe recipe)
      : source_(std::move(source)),
        recipe_(std::move(recipe)),
        name_(split(recipe_.descriptor.name, ".").front()),
        tree_(abi::to_tree(recipe_.descriptor)) {}

  const plenor_plugin* plugin() const { return &plugin_; }

 private:
  /// The source is read for each call, so that an edit shows in a viewer that is already open.
  static void plan(void* self, plenor_job* lent) {
    const KernelFile& file = *static_cast<const KernelFile*>(self);
    const Recipe& recipe = file.recipe_;
    std::set<fs::path> seen;
    const std::string source =
        expanded(file.source_, seen) + line_mark(1, "after " + file.source_.filename().u8string());
    plugin::Job job(lent);
    const std::vector<plugin::Value> outputs =
        recipe.form == Form::point ? std::vector{add_expression(job, recipe, source)}
                                   : add_window_pass(job, recipe, source);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      job.set_output(recipe.descriptor.outputs[i].name.c_str(), outputs[i]);
    }
  }

  fs::path source_;
  Recipe recipe_;
  std::string name_;
  Attributes tree_;
  abi::AttributesView view_{tree_};
  plenor_operation operation_{sizeof(operation_), this, view_.get(), abi::guarded<plan>};
  plenor_interface offer_{PLENOR_OPERATION_INTERFACE, 1, &operation_};
  plenor_plugin plugin_{
      sizeof(plugin_), PLENOR_ABI_VERSION, sizeof(plenor_host), name_.c_str(), &offer_, 1};
};

}  // namespace
}  // namespace kernel_files

namespace fs = std::filesystem;

bool is_kernel_file(const std::string& path) { return fs::u8path(path).extension() == ".cl"; }

std::vector<std::string> kernel_files_in(const std::string& folder) {
  std::vector<std::string> files;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::weakly_canonical(fs::absolute(fs::u8path(folder))))) {
    const std::string path = entry.path().u8string();
    // Editors and macOS leave hidden files beside the real ones.
    const bool hidden = entry.path().filename().u8string().front() == '.';
    if (is_kernel_file(path) && !hidden) files.push_back(path);
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::shared_ptr<const plenor_plugin> load_kernel_file(const std::string& path) {
  const fs::path source = fs::absolute(fs::u8path(path));
  const fs::path descriptor = fs::path(source).replace_extension(".xml");
  if (!fs::is_regular_file(source)) fail("it is not a file");
  if (!fs::exists(descriptor)) {
    fail("it has no descriptor ", descriptor.filename().u8string(),
         " beside it; if other files include it, end its name in .h");
  }
  const auto file = std::make_shared<kernel_files::KernelFile>(
      source, kernel_files::read_recipe(descriptor.u8string()));
  return {file, file->plugin()};
}

}  // namespace plenor
