#include "metadata.hpp"

#include <hdf5_hl.h>

#include <numeric>

#include "common/bytes.hpp"
#include "common/stamp.hpp"
#include "datasets.hpp"
#include "heaps.hpp"

namespace plenor::hdf5 {
namespace {

using Type = Attributes::Type;
using Texts = std::vector<std::string>;

std::string letter_of(const Spec& spec, int axis) { return lower_case(spec.axes.substr(axis, 1)); }

Texts read_texts(hid_t attribute, hid_t type, Index count) {
  Texts texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    check(H5Aread(attribute, text_type(H5Tget_cset(type)), pointers.data()));
    for (char* pointer : pointers) {
      texts.push_back(abi::text(pointer));
      H5free_memory(pointer);
    }
    return texts;
  }
  const std::size_t size = H5Tget_size(type);
  std::string letters(size * count, '\0');
  check(H5Aread(attribute, type, letters.data()));
  for (Index i = 0; i < count; ++i) texts.emplace_back(letters.substr(i * size, size).c_str());
  return texts;
}

template <class Number>
std::vector<Number> read_numbers(hid_t attribute, Index count) {
  std::vector<Number> numbers(count);
  check(H5Aread(attribute, native_type(dtype_of<Number>()), numbers.data()));
  return numbers;
}

/// None unless it holds numbers or text.
Attributes read_attribute(hid_t attribute) {
  const Handle type = H5Aget_type(attribute);
  const Handle space = H5Aget_space(attribute);
  const Index count = H5Sget_simple_extent_npoints(space);
  if (count < 1 || count > longest_attribute) return {};
  require_sound_heaps(attribute);
  const auto shaped = [&](const auto& values) {
    return H5Sget_simple_extent_ndims(space) == 0 ? Attributes(values[0]) : Attributes(values);
  };
  switch (H5Tget_class(type)) {
    case H5T_ENUM:
    case H5T_INTEGER: return shaped(read_numbers<std::int64_t>(attribute, count));
    case H5T_FLOAT: return shaped(read_numbers<double>(attribute, count));
    case H5T_STRING: return shaped(read_texts(attribute, type, count));
    default: return {};
  }
}

Attributes attribute_of(hid_t object, const char* name) {
  if (H5Aexists(object, name) <= 0) return {};
  return read_attribute(Handle(H5Aopen(object, name, H5P_DEFAULT)));
}

/// Without those that only hold the file together.
Attributes read_attributes(hid_t dataset) {
  Attributes attributes = Attributes::group();
  for (const std::string& name : attribute_names(dataset)) {
    if (formats::starts_with(name, "_Netcdf4") || name == companion_name || name == owner_name ||
        name == "has_palette" || name == "file_set") {
      continue;
    }
    Attributes value = attribute_of(dataset, name.c_str());
    if (!value.is_none()) attributes.set(name, std::move(value));
  }
  return attributes;
}

/// From labels such as "z", "Y", "time" and "channel". Empty unless each names another axis.
std::string axes_from(const Attributes& labels) {
  std::string letters = labels.is_text() ? lower_case(labels.text()) : "";
  if (labels.type() == Type::texts) {
    for (const std::string& label : labels.texts()) {
      const std::string word = lower_case(label);
      letters += word.size() == 1 || word == "time" || word == "channel" ? word[0] : '?';
    }
  }
  std::string axes;
  for (const char letter : letters) {
    const std::size_t known = std::string_view("tzcyx").find(letter);
    if (known == std::string_view::npos || axes.find("TZCYX"[known]) != std::string::npos)
      return {};
    axes += "TZCYX"[known];
  }
  return axes;
}

/// The values of an axis's first dimension scale that has some, unless plenor derived them.
std::vector<double> read_scale(hid_t dataset, int axis, Index extent) {
  if (extent > longest_attribute) return {};
  for (const Handle& scale : open_scales(dataset, axis)) {
    if (is_companion(scale) ||
        formats::starts_with(to_string(attribute_of(scale, "NAME")), bare_axis_mark) ||
        H5Sget_simple_extent_npoints(Handle(H5Dget_space(scale))) != extent) {
      continue;
    }
    std::vector<double> values(extent);
    if (H5Dread(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0)
      return values;
  }
  return {};
}

/// netCDF and xarray name an axis by its scale.
Texts scale_names(hid_t dataset, int rank) {
  Texts names;
  for (int axis = 0; axis < rank; ++axis) {
    const std::vector<Handle> scales = open_scales(dataset, axis);
    names.emplace_back(scales.empty() ? "" : split(object_name(scales.front()), "/").back());
  }
  return names;
}

/// ilastik and VIGRA describe the axes in JSON.
Texts tagged_axes(const Attributes& text) {
  Texts keys;
  const Attributes tags = formats::from_json(to_string(text));
  for (const auto& axis : tags["axes"].members()) keys.push_back(to_string(axis.value["key"]));
  return keys;
}

/// MATLAB's first axis runs fastest, so its (rows, columns, colours, pages) are stored backwards.
void describe_matlab_order(Spec& spec) {
  const int rank = spec.shape.rank();
  if (rank < 2) return;
  const bool coloured =
      rank > 2 && (spec.shape[rank - 3] == 3 || (rank > 3 && spec.shape[rank - 3] == 1));
  const int pages = rank - (coloured ? 3 : 2);
  std::vector<Index> order(pages);
  for (int axis = 0; axis < pages; ++axis) order[axis] = axis;
  order.insert(order.end(), {rank - 1, rank - 2});
  if (coloured) order.push_back(rank - 3);
  const std::string letters = std::string(Shape::max_rank, 'Q') + "TZ";
  spec.axes = letters.substr(letters.size() - pages) + (coloured ? "CXY" : "XY");
  spec.attributes.erase("MATLAB_class");
  spec.attributes.erase("MATLAB_int_decode");
  spec.attributes.set("stored_order", Attributes::group({{"axes", order}}));
}

/// ilastik and xarray may have the axes in any order, but a plane is rows and then columns.
void describe_named_order(Spec& spec) {
  if (spec.axis('Y') < 0 || spec.axis('X') < 0) return;
  const int plane = std::min(spec.axis('Y'), spec.axis('X'));
  const auto place = [&](Index axis) {
    return axis < plane ? 0 : std::string_view("TZYXC").find(spec.axes[axis]) + 1;
  };
  std::vector<Index> order(spec.shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return place(a) < place(b); });
  if (std::is_sorted(order.begin(), order.end())) return;
  spec.attributes.set("stored_order", Attributes::group({{"axes", order}}));
}

Attributes pixel_size_from(const Attributes& voxel) {
  if (!is_numbers(voxel)) return {};
  const std::vector<double> sizes = voxel.numbers();
  if (sizes.size() != 2 && sizes.size() != 3) return {};
  Attributes pixel_size = Attributes::group({{"x", sizes.back()}, {"y", sizes[sizes.size() - 2]}});
  if (sizes.size() == 3) pixel_size.set("z", sizes[0]);
  return pixel_size.set("unit", "um");
}

void set_dotted(Attributes& group, std::string_view name, const Attributes& value) {
  const std::size_t dot = name.find('.');
  Attributes member = group[name.substr(0, dot)];
  if (dot == std::string_view::npos || !member.is_group()) {
    group.set(name, value);
  } else {
    set_dotted(member, name.substr(dot + 1), value);
    group.set(name.substr(0, dot), member);
  }
}

/// The plain attributes that differ from what the stamp says, because someone has edited them.
Attributes edits(const Attributes& found, const Attributes& stamped) {
  const Attributes written = plain_attributes(stamped);
  Attributes changed;
  for (const auto& [name, value] : found.members()) {
    if (name == stamp_name || name == "DIMENSION_LABELS") continue;
    // Texts that are not UTF-8 differ in the stamp, and NaN differs from itself.
    if (value != written[name] && formats::to_json(value) != formats::to_json(written[name])) {
      changed.set(name, value);
    }
  }
  return changed;
}

void read_foreign(hid_t dataset, Attributes attributes, Spec& spec) {
  const bool labelled = attributes.has("axes") || attributes.has("DIMENSION_LABELS");
  for (const Attributes& labels :
       {Attributes(scale_names(dataset, spec.shape.rank())), attributes["axes"],
        attributes["DIMENSION_LABELS"], Attributes(tagged_axes(attributes["axistags"]))}) {
    const std::string axes = axes_from(labels);
    if (axes.size() == spec.axes.size()) spec.axes = axes;
  }
  for (const char* name : {"axes", "DIMENSION_LABELS", "axistags", stamp_name})
    attributes.erase(name);
  // These names have an agreed form in plenor, which another program's attribute does not keep to.
  for (const char* name :
       {"coordinates", "pixel_size", "made_by", "stored_order", "gaps", "labels"}) {
    if (attributes.has(name)) attributes.set(concat("hdf5_", name), attributes[name]).erase(name);
  }
  spec.attributes = std::move(attributes);
  if (spec.attributes.has("MATLAB_class")) return describe_matlab_order(spec);
  if (!labelled) describe_named_order(spec);
}

}  // namespace

Handle text_type(H5T_cset_t characters) {
  Handle type = H5Tcopy(H5T_C_S1);
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, characters));
  return type;
}

Texts attribute_names(hid_t object) {
  Texts names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* kept) -> herr_t {
    static_cast<Texts*>(kept)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  return names;
}

std::vector<Handle> open_scales(hid_t dataset, int axis) {
  std::vector<Handle> scales;
  const auto keep = [](hid_t, unsigned, hid_t scale, void* kept) -> herr_t {
    H5Iinc_ref(scale);
    static_cast<std::vector<Handle>*>(kept)->emplace_back(scale);
    return 0;
  };
  if (H5DSget_num_scales(dataset, axis) > 0)
    H5DSiterate_scales(dataset, axis, nullptr, keep, &scales);
  return scales;
}

bool is_companion(hid_t dataset) { return H5Aexists(dataset, companion_name) > 0; }

std::string owner_of(hid_t object) { return to_string(attribute_of(object, owner_name)); }

std::string matlab_class(hid_t dataset) { return to_string(attribute_of(dataset, "MATLAB_class")); }

bool is_as_written(hid_t dataset) {
  const Attributes found = read_attributes(dataset);
  const Attributes stamp = formats::from_json(to_string(found[stamp_name]));
  return stamp.has("version") && edits(found, stamp["attributes"]).size() == 0;
}

void read_metadata(const plugin::FileRequest& request, hid_t dataset, Spec& spec) {
  const Attributes found = read_attributes(dataset);
  if (formats::apply_stamp(request, formats::from_json(to_string(found[stamp_name])), spec)) {
    const Attributes changed = edits(found, spec.attributes);
    for (const auto& [name, value] : changed.members()) set_dotted(spec.attributes, name, value);
  } else {
    read_foreign(dataset, found, spec);
  }
  Attributes coordinates = spec.attributes["coordinates"];
  for (int axis = 0; axis < spec.shape.rank() && (coordinates.is_none() || coordinates.is_group());
       ++axis) {
    const std::vector<double> values = read_scale(dataset, axis, spec.shape[axis]);
    const std::string letter = letter_of(spec, axis);
    const Attributes& known = coordinates[letter];
    if (!values.empty() && !(is_numbers(known) && known.numbers() == values))
      coordinates.set(letter, values);
  }
  if (!coordinates.is_none()) spec.attributes.set("coordinates", coordinates);
  const Attributes pixel_size = pixel_size_from(spec.attributes[voxel_name]);
  if (!pixel_size.is_none()) spec.attributes.set("pixel_size", pixel_size).erase(voxel_name);
}

}  // namespace plenor::hdf5
