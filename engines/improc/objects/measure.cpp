// A table of labelled objects.
#include <functional>

#include "objects/objects.hpp"
#include "operations.hpp"
#include "plenor/plugin/point.hpp"
#include "wide.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

using Matrix = std::array<Xyz, 3>;

const char* name_of_axis(std::size_t axis) { return std::array{"x", "y", "z"}[axis]; }

/// Of the positions of an object's pixels. Its sums are whole, so nothing cancels far from 0.
Matrix covariance_of(const Object& object, const Xyz& spacing) {
  const auto whole = [](double sum) { return static_cast<Wide>(sum); };
  Matrix covariance{};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      const Wide scaled = whole(object.area) * whole(object.products[i][j]) -
                          whole(object.sums[i]) * whole(object.sums[j]);
      covariance[i][j] =
          static_cast<double>(scaled) / (object.area * object.area) * (spacing[i] * spacing[j]);
    }
  }
  return covariance;
}

/// Those of the ellipse or ellipsoid with the same covariance.
struct PrincipalAxes {
  Xyz lengths;    ///< the longest first
  Xyz direction;  ///< of the longest
  double angle;   ///< in a plane: from the y axis towards the x axis

  /// By Jacobi's rotations.
  PrincipalAxes(Matrix spread, std::size_t dimensions)
      : lengths{},
        direction{},
        angle(std::atan2(2 * spread[0][1], spread[1][1] - spread[0][0]) / 2) {
    Matrix vectors{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (std::size_t turn = 0; turn < 24; ++turn) {
      const std::size_t p = turn % 3;
      const std::size_t q = (p + 1) % 3;
      if (std::abs(spread[p][q]) <= 1e-17 * (spread[p][p] + spread[q][q]) || spread[p][q] == 0)
        continue;
      const double by = std::atan(2 * spread[p][q] / (spread[p][p] - spread[q][q])) / 2;
      const auto rotate = [c = std::cos(by), s = std::sin(by)](double& a, double& b) {
        std::tie(a, b) = std::pair(c * a + s * b, c * b - s * a);
      };
      for (Xyz& row : spread) rotate(row[p], row[q]);
      for (std::size_t k = 0; k < 3; ++k) {
        rotate(spread[p][k], spread[q][k]);
        rotate(vectors[p][k], vectors[q][k]);
      }
    }
    for (std::size_t i = 0; i < 3; ++i) {
      lengths[i] = std::sqrt((dimensions == 2 ? 16 : 20) * std::max(spread[i][i], 0.0));
    }
    direction = vectors[std::max_element(lengths.begin(), lengths.end()) - lengths.begin()];
    std::sort(lengths.rbegin(), lengths.rend());
  }
};

/// Fills a table column by column.
class Columns {
 public:
  Columns(Attributes& table, const std::vector<Object>& objects, std::size_t dimensions)
      : table_(table), objects_(objects), dimensions_(dimensions) {}

  /// Labels that int64 cannot hold are given as text.
  void add_labels() {
    std::vector<Index> numbers;
    std::vector<std::string> texts;
    for (const Object& object : objects_) numbers.push_back(static_cast<Index>(object.label));
    if (std::any_of(numbers.begin(), numbers.end(), [](Index label) { return label < 0; })) {
      for (const Object& object : objects_) texts.push_back(std::to_string(object.label));
    }
    table_.set("label", texts.empty() ? Attributes(numbers) : Attributes(texts));
  }

  void add_places() {
    add<Index>("area", &Object::area);
    add_centroids("", {1, 1, 1});
    for (std::size_t i = 0; i < dimensions_; ++i) {
      add<Index>(std::array{"left", "top", "front"}[i], [&](auto& o) { return o.first[i]; });
    }
    for (std::size_t i = 0; i < dimensions_; ++i) {
      add<Index>(std::array{"width", "height", "depth"}[i],
                 [&](auto& o) { return o.last[i] - o.first[i] + 1; });
    }
  }

  void add_centroids(const std::string& prefix, const Xyz& spacing) {
    for (std::size_t i = 0; i < dimensions_; ++i) {
      add(concat(prefix, "centroid_", name_of_axis(i)),
          [&](auto& o) { return o.sums[i] / o.area * spacing[i]; });
    }
  }

  void add_intensities() {
    add("intensity_mean", [](auto& o) { return o.sum / o.area; });
    add("intensity_min", [](auto& o) { return std::isnan(o.sum) ? o.sum : o.low; });
    add("intensity_max", [](auto& o) { return std::isnan(o.sum) ? o.sum : o.high; });
    add("intensity_sum", &Object::sum);
    add("intensity_std", [](auto& o) { return std::sqrt(o.spread / o.area); });
  }

  /// The outline and the principal axes. A later call replaces the axes' direction.
  void add_shapes(const std::string& prefix, const Xyz& spacing,
                  const std::vector<Outline>& outlines, double Outline::*size) {
    std::vector<PrincipalAxes> axes;
    axes.reserve(objects_.size());
    for (const Object& object : objects_)
      axes.emplace_back(covariance_of(object, spacing), dimensions_);
    const auto row = [&](const Object& object) { return &object - objects_.data(); };
    const bool flat = dimensions_ == 2;
    add(prefix + (flat ? "perimeter" : "surface"), [&](auto& o) { return outlines[row(o)].*size; });
    for (std::size_t i = 0; i < dimensions_; ++i) {
      const char* rank = i == 0 ? "major" : i + 1 == dimensions_ ? "minor" : "middle";
      add(concat(prefix, "axis_", rank, "_length"),
          [&](auto& o) { return axes[row(o)].lengths[i]; });
    }
    if (flat) return add("orientation", [&](auto& o) { return axes[row(o)].angle; });
    for (std::size_t i = 0; i < dimensions_; ++i) {
      add(concat("axis_major_", name_of_axis(i)),
          [&](auto& o) { return axes[row(o)].direction[i]; });
    }
  }

  template <class T = double>
  void add(const std::string& name, const std::function<double(const Object&)>& of) {
    std::vector<T> values;
    values.reserve(objects_.size());
    for (const Object& object : objects_) values.push_back(saturate<T>(of(object)));
    table_.set(name, std::move(values));
  }

 private:
  Attributes& table_;
  const std::vector<Object>& objects_;
  std::size_t dimensions_;
};

/// From --spacing or else `pixel_size`. None unless it is known along every axis.
std::optional<Xyz> known_spacing(const Job& job, const Value& labels, int z,
                                 const Attributes& pixel_size) {
  if (job.parameters().has("spacing")) return spacing_of(job, labels, z);
  Xyz spacing{1, 1, 1};
  for (std::size_t i = 0; i < (z < 0 ? 2 : 3); ++i) {
    const Attributes& side = pixel_size[name_of_axis(i)];
    if (!side.is_number() || !(side.real() > 0)) return std::nullopt;
    spacing[i] = side.real();
  }
  return spacing;
}

/// `value` repeated to the shape that it and `other` share.
Value spread_over(Job& job, const Value& value, const Value& other) {
  if (value.shape() == other.shape()) return value;
  if (is_wide_integer(value.dtype())) {
    const Value shape = converted(job, other, DType::uint8);
    return add_exact(job, {{"a", value}, {"b", shape}},
                     on_wide([](Wide a, Wide /*b*/) { return a; }), value.dtype());
  }
  return add_point(job, {"a", on_host([](auto a, auto /*b*/) { return a; })},
                   {{"a", value}, {"b", other}});
}

void plan_measure(Job& job) {
  const Value given = image_input(job, "labels");
  if (traits(given.dtype()).is_float) {
    fail(given.origin(), " is ", given.dtype(), ", but labels are integers: give the ",
         "labels first and the image second");
  }
  std::vector<Value> inputs{given};
  if (job.has_input("image")) {
    const Value image = intensity_input(job);
    const Value spread = spread_over(job, given, image);
    inputs = {with_attribute(job, spread, "labels", given.spec().attributes["labels"]),
              spread_over(job, image, given)};
  }
  const Value labels = inputs[0];
  const int z = depth_axis(job, labels);
  require_labels_of_volume(given, z);
  const Attributes& own_size = labels.spec().attributes["pixel_size"];
  const Attributes& size =
      own_size.is_none() ? inputs.back().spec().attributes["pixel_size"] : own_size;
  const std::optional<Xyz> spacing = known_spacing(job, labels, z, size);

  const std::vector<Object> objects = objects_of(job, inputs, z);
  const std::vector<Outline> outlines =
      outlines_of(job, labels, z, spacing.value_or(Xyz{1, 1, 1}), objects);
  std::vector<Index> groups(objects.size());
  std::transform(objects.begin(), objects.end(), groups.begin(), std::mem_fn(&Object::group));
  Attributes table = position_columns(labels.spec(), groups_of(labels.spec(), z), groups);
  const std::size_t dimensions = z < 0 ? 2 : 3;
  Columns columns(table, objects, dimensions);
  columns.add_labels();
  columns.add_places();
  if (spacing) {
    const double pixel = (*spacing)[0] * (*spacing)[1] * (*spacing)[2];
    columns.add("physical_area", [&](auto& o) { return o.area * pixel; });
    if (size.has("unit") && !job.parameters().has("spacing")) {
      table.set("unit", std::vector(table.rows(), concat(size["unit"], '^', dimensions)));
    }
  }
  if (inputs.size() > 1) columns.add_intensities();
  columns.add_shapes("", {1, 1, 1}, outlines, &Outline::in_pixels);
  if (spacing) {
    columns.add_centroids("physical_", *spacing);
    columns.add_shapes("physical_", *spacing, outlines, &Outline::in_units);
  }
  job.set_output("objects", job.make_content(Spec::table(), table));
}

}  // namespace

Operation measure() {
  OperationDescriptor about;
  about.name = "improc.measure";
  about.summary = "Lists each labelled object's size, place, shape and intensity";
  about.details =
      "An object is all the pixels of one positive label in a plane and channel, so run "
      "improc.label on a mask first. Sizes and places are in pixels, from 0; a known pixel size "
      "adds the same in its unit, as physical_area and so on. One plane of labels repeats over a "
      "stack or over colour channels, which "
      "follows fixed regions through time.";
  about.inputs = {{"labels", "An integer for each pixel, as improc.label gives"},
                  {"image", "The intensities to measure", Input::Use::optional}};
  about.outputs = {{"objects", "A row for each object", Kind::table}};
  about.parameters = {
      spacing_parameter(),
      volume_flag("Measure objects through the volume, where the labels do not say so themselves")};
  about.example = {"labels.tif cells.tif -o cells.csv",
                   {Spec::array(DType::uint8, {37, 53}), Spec::array(DType::uint16, {37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-9};
  return {about, plan_measure};
}

}  // namespace plenor::improc
