// Which array a path stands for, and what OME's metadata says of it.
#include "common/stamp.hpp"
#include "common/units.hpp"
#include "plenor/abi/folder.hpp"
#include "store.hpp"

namespace plenor::zarr {
namespace {

using Type = Attributes::Type;

const Attributes& first_of(const Attributes& list) {
  return list.members().empty() ? list[""] : list.members().front().value;
}

/// The images and bare arrays below a group, such as the fields of a plate.
void find_images(const Path& root, const Path& below, int depth, std::vector<Path>& found) {
  constexpr std::size_t most = 40;
  for (const auto& [name, is_folder] : visible_entries(root / below)) {
    const Path child = below / std::filesystem::u8path(name);
    if (!is_folder || !is_node(root / child) || found.size() > most) continue;
    if (is_array(root / child) || attributes_of(root / child).has("multiscales")) {
      found.push_back(child);
    } else if (depth < 4) {
      find_images(root, child, depth + 1, found);
    }
  }
}

Path only_image(const plugin::FileRequest& request, const Path& group) {
  std::vector<Path> found;
  find_images(group, {}, 0, found);
  if (found.size() == 1) return group / found.front();
  if (found.empty())
    fail("it holds no image: its metadata has no 'multiscales', and no array is in it");
  std::string choices;
  for (const Path& image : found)
    choices += "\n  " + (std::filesystem::u8path(request.name) / image).u8string();
  fail("it holds several images or arrays; choose one, such as:", choices);
}

char letter_of(const std::string& name, const Attributes& type) {
  const std::string word = lower_case(name);
  if (type == "time" || word == "t" || word == "time") return 'T';
  if (type == "channel" || word == "c" || word == "channel") return 'C';
  return word == "z" ? 'Z' : word == "y" ? 'Y' : word == "x" ? 'X' : 'Q';
}

void set_axes(Spec& spec, const std::string& axes) {
  if (axes.size() == spec.axes.size() && axes.find('X') != std::string::npos) spec.axes = axes;
}

/// Each axis's position is `offset + index * step`.
struct Placement {
  explicit Placement(int rank) : steps(rank, 1), offsets(rank, 0) {}

  void transform(const Attributes& transformations) {
    for (const auto& [unnamed, one] : transformations.members()) {
      const bool scales = one["type"] == "scale";
      const Attributes& values = one[scales ? "scale" : "translation"];
      if ((values.type() != Type::reals && values.type() != Type::integers) ||
          values.size() != steps.size())
        continue;
      const std::vector<double> numbers = values.numbers();
      for (std::size_t axis = 0; axis < steps.size(); ++axis) {
        if (scales) steps[axis] *= numbers[axis];
        offsets[axis] = scales ? offsets[axis] * numbers[axis] : offsets[axis] + numbers[axis];
      }
    }
  }

  std::vector<double> steps;
  std::vector<double> offsets;
};

void describe_sizes(const Attributes& axes, const Placement& placement, Spec& spec) {
  if (Index(axes.members().size()) != spec.shape.rank()) return;
  const auto unit_of = [&](int axis) { return to_string(axes.members()[axis].value["unit"]); };
  if (const int t = spec.axis('T'); t >= 0) {
    const std::optional<double> seconds = formats::in_seconds(placement.steps[t], unit_of(t));
    if (seconds) spec.attributes.set("frame_interval", *seconds);
  }
  if (spec.axis('X') < 0) return;
  const std::string unit = formats::short_unit(unit_of(spec.axis('X')));
  Attributes size;
  bool stated = !unit.empty();
  for (const char letter : {'X', 'Y', 'Z'}) {
    const int axis = spec.axis(letter);
    const auto scale = axis < 0
                           ? std::nullopt
                           : formats::convert_length(1, unit_of(axis), unit_of(spec.axis('X')));
    if (!scale) continue;
    size.set(lower_case({&letter, 1}), placement.steps[axis] * *scale);
    stated = stated || placement.steps[axis] != 1;
    if (letter != 'Z' || placement.offsets[axis] == 0 || spec.shape[axis] > 1 << 20) continue;
    std::vector<double> z(spec.shape[axis]);
    for (std::size_t i = 0; i < z.size(); ++i)
      z[i] = (placement.offsets[axis] + i * placement.steps[axis]) * *scale;
    spec.attributes.set("coordinates", Attributes::group({{"z", z}}));
  }
  if (!unit.empty()) size.set("unit", unit);
  if (stated) spec.attributes.set("pixel_size", size);
}

void describe_level(const Attributes& image, const Attributes& level, Spec& spec) {
  const Attributes& multiscale = first_of(image["multiscales"]);
  const Attributes& axes = multiscale["axes"];
  // Version 0.3 lists only the names, and earlier ones always have five axes.
  std::string letters = axes.is_none() ? "TCZYX" : "";
  for (const auto& axis : axes.members())
    letters += letter_of(to_string(axis.value["name"]), axis.value["type"]);
  if (axes.type() == Type::texts) {
    for (const std::string& name : axes.texts()) letters += letter_of(name, {});
  }
  set_axes(spec, letters);
  Placement placement(spec.shape.rank());
  placement.transform(level["coordinateTransformations"]);
  placement.transform(multiscale["coordinateTransformations"]);
  describe_sizes(axes, placement, spec);

  std::vector<std::string> names;
  for (const auto& channel : image["omero"]["channels"].members())
    names.push_back(to_string(channel.value["label"]));
  if (Index(names.size()) == spec.extent('C') &&
      std::count(names.begin(), names.end(), "") < Index(names.size())) {
    spec.attributes.set("channel_names", names);
  }
  if (image.has("image-label"))
    spec.attributes.set("labels", spec.extent('Z') > 1 ? "volume" : "planes");
}

/// The stamp has the axes in the order that the array had before it was put in OME's. What OME's
/// metadata says wins, if it is no longer what the stamp was written with.
void apply_stamp(const plugin::FileRequest& request, const Attributes& image, Spec& spec) {
  const Attributes stamp = formats::from_json(to_string(image["plenor"]));
  const std::string axes = to_string(stamp["axes"]);
  if (!std::is_permutation(axes.begin(), axes.end(), spec.axes.begin(), spec.axes.end())) return;
  Spec stamped = spec;
  std::vector<Index> order;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    stamped.shape[int(axis)] = spec.shape[int(order.emplace_back(spec.axis(axes[axis])))];
  }
  if (!formats::apply_stamp(request, stamp, stamped)) return;
  const Attributes stated = std::exchange(spec.attributes, stamped.attributes);
  for (const auto& [name, value] : stated.members()) {
    if (value != stamp["stated"][name]) spec.attributes.set(name, value);
  }
  if (axes != spec.axes) spec.attributes.set("stored_order", Attributes::group({{"axes", order}}));
}

}  // namespace

Attributes stated_attributes(const Attributes& image, Spec stored) {
  stored.attributes = {};
  describe_level(image, first_of(first_of(image["multiscales"])["datasets"]), stored);
  return stored.attributes;
}

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  Path folder = std::filesystem::canonical(std::filesystem::u8path(request.path));
  if (!is_node(folder))
    fail("it lacks the metadata of a Zarr store: a zarr.json, a .zgroup or a .zarray");
  if (!is_array(folder) && !attributes_of(folder).has("multiscales"))
    folder = only_image(request, folder);
  // An array may be one level of the image above it.
  const bool names_level = is_array(folder);
  const Path group = names_level ? folder.parent_path() : folder;
  const Attributes image = is_node(group) ? attributes_of(group) : Attributes();
  const auto& levels = first_of(image["multiscales"])["datasets"].members();
  const auto level = std::find_if(levels.begin(), levels.end(), [&](const auto& one) {
    return !names_level || one.value["path"] == folder.filename().u8string();
  });
  if (!names_level) {
    const std::string path = level == levels.end() ? "" : to_string(level->value["path"]);
    if (path.empty() || path[0] == '/' || path.find("..") != std::string::npos) {
      fail("its metadata is corrupt: 'multiscales' names no array inside it");
    }
    folder /= std::filesystem::u8path(path);
  }

  const ArrayLayout layout = read_layout(folder);
  std::unique_ptr<plugin::Reader> reader = open_array(request, folder, layout);
  std::string letters;
  for (const std::string& name : layout.axis_names) letters += letter_of(name, {});
  set_axes(reader->spec, letters);
  if (level != levels.end()) describe_level(image, level->value, reader->spec);
  if (level != levels.end() && level == levels.begin()) apply_stamp(request, image, reader->spec);
  return reader;
}

}  // namespace plenor::zarr
