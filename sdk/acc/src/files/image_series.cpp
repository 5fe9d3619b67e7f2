#include "files/image_series.hpp"

#include <filesystem>
#include <map>

#include "files/numbered_names.hpp"
#include "plenor/core/wildcard.hpp"
#include "values/layers.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool contains(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_image(const Registry& registry, const fs::path& file) {
  const std::string extension = lower_case(file.extension().u8string());
  return std::any_of(registry.formats().begin(), registry.formats().end(), [&](const auto& format) {
    return format.descriptor.reads && contains(format.descriptor.holds, "picture") &&
           contains(format.descriptor.extensions, extension);
  });
}

Names images_in(const Registry& registry, const fs::path& folder) {
  Names names;
  std::error_code fault;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(folder.empty() ? "." : folder, fault)) {
    const std::string name = entry.path().filename().u8string();
    if (name[0] != '.' && is_image(registry, entry.path()) && !entry.is_directory(fault)) {
      names.push_back(name);
    }
  }
  std::sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return natural_less(lower_case(a), lower_case(b));
  });
  return names;
}

std::string stem_of(const std::string& name) { return name.substr(0, name.rfind('.')); }

/// "img_012.tif" gives "img_*".
std::string pattern_of(const std::string& name) {
  std::string stem = stem_of(name);
  for (std::size_t at = 0; (at = stem.find_first_of(decimal_digits, at)) != std::string::npos;) {
    stem.replace(at, stem.find_first_not_of(decimal_digits, at) - at, "*");
  }
  return stem;
}

/// Refuses a number that comes twice, and tells of the first that is missing.
void check_numbers(const std::string& folder, const Names& names, Monitor& monitor) {
  Index usual_step = 0;
  std::size_t first_pair = 0;
  bool told = false;
  for (std::size_t i = 1; i < names.size(); ++i) {
    const auto [rest, number] = split_number(stem_of(names[i]));
    const auto [earlier_rest, earlier] = split_number(stem_of(names[i - 1]));
    if (rest != earlier_rest) continue;
    if (number == earlier && number < std::numeric_limits<Index>::max()) {
      fail(names[i - 1], " and ", names[i],
           " have the same number; choose one kind with a wildcard, as in '",
           (fs::u8path(folder) / "*").u8string(), fs::u8path(names[i]).extension().u8string(), "'");
    }
    if (usual_step == 0) {
      usual_step = number - earlier;
      first_pair = i;
    }
    if (number - earlier != usual_step && !std::exchange(told, true)) {
      const std::size_t gap = number - earlier > usual_step ? i : first_pair;
      monitor.log(Level::warning,
                  concat(folder, ": the numbers are unevenly spaced, as from ", names[gap - 1],
                         " to ", names[gap], "; is an image missing?"));
    }
  }
}

Names numbered_series(const std::string& folder, const Names& images, Monitor& monitor) {
  std::map<std::string, Names> series;
  Names unnumbered;
  for (const std::string& name : images) {
    const bool numbered = stem_of(name).find_first_of(decimal_digits) != std::string::npos;
    (numbered ? series[lower_case(pattern_of(name))] : unnumbered).push_back(name);
  }
  const auto wildcard = [&](const std::string& pattern) {
    return concat('\'', (fs::u8path(folder) / fs::u8path(pattern)).u8string(), '\'');
  };
  if (series.empty()) {
    fail("its images are not numbered; ", wildcard("*"),
         " stacks them in the order of their names");
  }
  if (series.size() > 1) {
    std::string choices;
    for (const auto& [pattern, names] : series) {
      if (choices.size() > 2000) break;
      choices +=
          concat("\n  ", wildcard(pattern_of(names[0]) + ".*"), "  (", names.size(), " files)");
    }
    fail("it holds several series of images; choose one, or ", wildcard("*"), " for all:", choices);
  }
  if (!unnumbered.empty()) {
    monitor.log(Level::warning,
                concat(folder, ": images without a number are left out of the stack: ",
                       join(unnumbered, ", ")));
  }
  check_numbers(folder, series.begin()->second, monitor);
  return series.begin()->second;
}

}  // namespace

Names find_image_series(const Registry& registry, const std::string& path, Monitor& monitor) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(fs::u8path(path), ignored);
  const fs::path folder = is_folder ? fs::u8path(path) : fs::u8path(path).parent_path();
  Names names = images_in(registry, folder);
  if (is_folder && !names.empty()) names = numbered_series(path, names, monitor);

  const std::string wildcard = fs::u8path(path).filename().u8string();
  Names paths;
  for (const std::string& name : names) {
    if (is_folder || matches_wildcard(name, wildcard)) {
      paths.push_back((folder / fs::u8path(name)).u8string());
    }
  }
  return paths;
}

Value stack_layers(const std::vector<Value>& layers) {
  const Spec& first = layers.front().spec();
  for (const Value& layer : layers) {
    if (layer.spec().kind != Kind::array || layer.shape() != first.shape ||
        layer.dtype() != first.dtype) {
      fail("its images differ: ", layers.front().origin(), " is a ", first, ", but ",
           layer.origin(), " is a ", layer.spec());
    }
  }
  const Shape shape = with_first(static_cast<Index>(layers.size()), first.shape);
  const char letter = first.axis('T') >= 0 ? 'Q' : (first.axis('Z') >= 0 ? 'T' : 'Z');
  Names files(layers.size());
  std::transform(layers.begin(), layers.end(), files.begin(),
                 [](const Value& layer) { return layer.origin(); });
  Attributes attributes = first.attributes;
  attributes.set("files", std::move(files));
  return {Spec::array(first.dtype, shape, letter + first.axes, attributes), layer_storage(layers)};
}

}  // namespace plenor
