// A table of labelled objects. Tiles find spans of one label along rows, and sum them by object.
#include <map>
#include <numeric>

#include "images.hpp"
#include "kernels.hpp"
#include "operations.hpp"
#include "plenor/math/interpolation.hpp"
#include "plenor/plugin/point.hpp"
#include "shared_work.hpp"

namespace plenor::improc {
namespace {

using namespace plugin;

/// Pixels of one label next to each other in a row. As in measure.cl.
struct Span {
  Index label, run, x, length;
  double sum = 0, low = HUGE_VAL, high = -HUGE_VAL;
};

/// An object, or a part of one. Tiles pass it on as a row of doubles.
struct Object {
  using Xyz = std::array<double, 3>;

  double group, label, area;
  Xyz moments, first, last;
  double sum, low, high;

  void merge(const Object& part) {
    area += part.area;
    for (std::size_t i = 0; i < moments.size(); ++i) {
      moments[i] += part.moments[i];
      first[i] = std::min(first[i], part.first[i]);
      last[i] = std::max(last[i], part.last[i]);
    }
    sum += part.sum;
    low = std::min(low, part.low);
    high = std::max(high, part.high);
  }
};

/// In the order of group, then label.
class Objects {
 public:
  void add(const Object& part) {
    const auto [place, is_new] = objects_.try_emplace({part.group, part.label}, part);
    if (!is_new) place->second.merge(part);
  }

  void add_packed(const std::vector<double>& fields) {
    for (std::size_t i = 0; i + field_count <= fields.size(); i += field_count) {
      Object part{};
      std::memcpy(&part, &fields[i], sizeof(part));
      add(part);
    }
  }

  std::vector<double> packed() const {
    std::vector<double> fields(objects_.size() * field_count);
    double* next = fields.data();
    for (const auto& entry : objects_) {
      std::memcpy(std::exchange(next, next + field_count), &entry.second, sizeof(Object));
    }
    return fields;
  }

  template <class T>
  std::vector<T> column(const std::function<double(const Object&)>& of) const {
    std::vector<T> values;
    values.reserve(objects_.size());
    for (const auto& entry : objects_) values.push_back(saturate<T>(of(entry.second)));
    return values;
  }

 private:
  static constexpr std::size_t field_count = sizeof(Object) / sizeof(double);

  std::map<std::pair<double, double>, Object> objects_;
};

/// Its inputs are the labels and, optionally, intensities of the same shape.
class Measuring final : public Pass {
 public:
  Measuring(const Groups& groups, int y, int z, bool has_intensity)
      : groups_(groups), y_(y), z_(z), has_intensity_(has_intensity) {}

  Layout layout() const override {
    Layout layout = layout_over("measuring", groups_.array_shape(), {DType::float64});
    layout.cost = 4;
    layout.outputs = {{Spec::table(), Combine::append, table_of({})}};
    return layout;
  }

  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.allocates<Index>(rows_of(region).count());
    footprint.allocates<Span>(region.volume());
  }

  void map_host(Tile& tile) const override {
    const Runs rows = rows_of(tile.region());
    std::vector<Span> spans;
    visit_dtype(tile.input().dtype, [&](auto zero) {
      for (Index run = 0; run < rows.count(); ++run) {
        const auto* labels = tile.input().data<decltype(zero)>() + rows.start(run);
        for (Index x = 0, end = 0; x < rows.length; x = end) {
          const auto label = labels[x * rows.inner];
          while (end < rows.length && labels[end * rows.inner] == label) ++end;
          if (label > 0) spans.push_back({static_cast<Index>(+label), run, x, end - x});
        }
      }
    });
    if (has_intensity_) add_intensities(tile.input(1), rows, spans);
    gather(tile, spans);
  }

  void map_device(Tile& tile) const override {
    const Block pixels = tile.input(has_intensity_ ? 1 : 0);
    const SharedWork work(
        tile, kernels::measure,
        Defines()("LABEL", tile.input().dtype)("T", pixels.dtype)("INTENSITY", has_intensity_));
    const Runs rows = rows_of(tile.region());
    const Buffer ends = tile.allocate<Index>(rows.count());
    const Buffer spans = tile.allocate<Span>(tile.region().volume());
    // Both must cut their spans alike.
    const Index group = std::min(work.group_size("count_spans"), work.group_size("find_spans"));
    work.launch("count_spans", rows.count() * group, group, tile.input(), ends, rows.length,
                rows.inner);
    const Index summers = work.group_size("sum_counts");
    work.launch("sum_counts", summers, summers, ends, static_cast<int>(rows.count()));
    work.launch("find_spans", rows.count() * group, group, tile.input(), pixels, ends, spans,
                rows.length, rows.inner);
    const Index count = tile.download<Index>(ends, 1, rows.count() - 1).front();
    if (count > 0) gather(tile, tile.download<Span>(spans, count));
  }

 private:
  static Attributes table_of(const Objects& objects) {
    return Attributes::group({{"fields", objects.packed()}});
  }
  Runs rows_of(const Region& region) const { return Runs::along(region.size, y_ + 1, y_ + 2); }

  static void add_intensities(const Block& image, const Runs& rows, std::vector<Span>& spans) {
    visit_dtype(image.dtype, [&](auto zero) {
      for (Span& span : spans) {
        const auto* row = image.data<decltype(zero)>() + rows.start(span.run);
        for (Index x = span.x; x < span.x + span.length; ++x) {
          const auto value = static_cast<double>(row[x * rows.inner]);
          span.sum += value;
          span.low = std::min(span.low, value);
          span.high = std::max(span.high, value);
        }
      }
    });
  }

  /// `spans` are in the order of their runs.
  void gather(Tile& tile, const std::vector<Span>& spans) const {
    const Region rows = tile.region().with(y_ + 1, 0, 1);
    const std::vector<Index> groups = groups_.numbers(rows, Region::whole(groups_.shape()));
    const Index left = tile.region().start[y_ + 1];
    Objects objects;
    auto span = spans.begin();
    Index run = 0;
    for_each_position(rows, rows.rank(), [&](const Shape& row) {
      const auto y = static_cast<double>(row[y_]);
      const auto z = static_cast<double>(z_ < 0 ? 0 : row[z_]);
      for (; span != spans.end() && span->run == run; ++span) {
        const auto area = static_cast<double>(span->length);
        const auto first = static_cast<double>(left + span->x);
        const double last = first + area - 1;
        objects.add({static_cast<double>(groups[run]),
                     static_cast<double>(span->label),
                     area,
                     {area * (first + last) / 2, area * y, area * z},
                     {first, y, z},
                     {last, y, z},
                     span->sum,
                     span->low,
                     span->high});
      }
      ++run;
    });
    tile.append(0, table_of(objects));
  }

  Groups groups_;
  int y_;
  int z_;
  bool has_intensity_;
};

void add_geometry(Attributes& table, const Objects& objects, std::size_t dimensions,
                  const Attributes& pixel_size) {
  const std::array<std::string, 3> axes{"x", "y", "z"};
  const std::array<const char*, 3> starts{"left", "top", "front"};
  const std::array<const char*, 3> sizes{"width", "height", "depth"};
  table.set("label", objects.column<Index>(&Object::label));
  table.set("area", objects.column<Index>(&Object::area));
  double pixel = 1;
  for (std::size_t i = 0; i < dimensions; ++i) {
    pixel *= pixel_size.has(axes[i]) ? pixel_size[axes[i]].real() : 0;
    table.set("centroid_" + axes[i],
              objects.column<double>([&](auto& o) { return o.moments[i] / o.area; }));
  }
  for (std::size_t i = 0; i < dimensions; ++i) {
    table.set(starts[i], objects.column<Index>([&](auto& o) { return o.first[i]; }));
  }
  for (std::size_t i = 0; i < dimensions; ++i) {
    table.set(sizes[i], objects.column<Index>([&](auto& o) { return o.last[i] - o.first[i] + 1; }));
  }
  if (pixel <= 0) return;
  table.set("physical_area", objects.column<double>([&](auto& o) { return o.area * pixel; }));
  if (pixel_size.has("unit")) {
    table.set("unit", std::vector(table.rows(), concat(pixel_size["unit"], '^', dimensions)));
  }
}

void add_intensity(Attributes& table, const Objects& objects) {
  table.set("intensity_mean", objects.column<double>([](auto& o) { return o.sum / o.area; }));
  table.set("intensity_min",
            objects.column<double>([](auto& o) { return std::isnan(o.sum) ? o.sum : o.low; }));
  table.set("intensity_max",
            objects.column<double>([](auto& o) { return std::isnan(o.sum) ? o.sum : o.high; }));
  table.set("intensity_sum", objects.column<double>(&Object::sum));
}

/// `value` repeated to the shape that it and `other` share.
Value spread_over(Job& job, const Value& value, const Value& other) {
  if (value.shape() == other.shape()) return value;
  return add_point(job, {"a", on_host([](auto a, auto /*b*/) { return a; })},
                   {{"a", value}, {"b", other}});
}

void plan_measure(Job& job) {
  std::vector<Value> inputs{image_input(job, "labels")};
  if (traits(inputs[0].dtype()).is_float) {
    fail(inputs[0].origin(), " is ", inputs[0].dtype(), ", but labels are integers: give the ",
         "labels first and the image second");
  }
  if (job.has_input("image")) {
    const Value image = image_input(job);
    inputs = {spread_over(job, inputs[0], image), spread_over(job, image, inputs[0])};
  }
  const Value labels = inputs[0];
  const int y = row_axis(labels);
  const int z = depth_axis(job, labels);
  const Groups groups(labels.spec(), axes_between_planes(job, labels));
  const Value parts = job.add<Measuring>(inputs, groups, y, z, inputs.size() > 1);
  Objects objects;
  objects.add_packed(job.read_content(parts)["fields"].reals());

  Attributes table = position_columns(labels.spec(), groups, objects.column<Index>(&Object::group));
  const Attributes& own_size = labels.spec().attributes["pixel_size"];
  add_geometry(table, objects, z < 0 ? 2 : 3,
               own_size.is_none() ? inputs.back().spec().attributes["pixel_size"] : own_size);
  if (inputs.size() > 1) add_intensity(table, objects);
  job.set_output("objects", job.make_content(Spec::table(), table));
}

}  // namespace

Operation measure() {
  OperationDescriptor about;
  about.name = "improc.measure";
  about.summary = "Lists each labelled object's area, centroid, bounding box and intensity";
  about.details =
      "An object is all the pixels of one positive label in a plane and channel, so run "
      "improc.label on a mask first. Sizes and places are in pixels, from 0; a known pixel size "
      "adds physical_area. One plane of labels repeats over a stack or over colour channels, which "
      "follows fixed regions through time.";
  about.inputs = {{"labels", "An integer for each pixel, as improc.label gives"},
                  {"image", "The intensities to measure", Input::Use::optional}};
  about.outputs = {{"objects", "A row for each object", Kind::table}};
  about.parameters = {volume_flag("Measure objects through the volume; area then counts voxels")};
  about.example = {"labels.tif cells.tif -o cells.csv",
                   {Spec::array(DType::uint8, {37, 53}), Spec::array(DType::uint16, {37, 53})}};
  about.agreement = {Agreement::Rule::relative, 1e-9};
  return {about, plan_measure};
}

}  // namespace plenor::improc
