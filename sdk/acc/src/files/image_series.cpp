#include "files/image_series.hpp"

#include <filesystem>

#include "files/stored_order.hpp"
#include "plenor/abi/folder.hpp"
#include "plenor/core/wildcard.hpp"
#include "values/layers.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool contains(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_image(const Registry& registry, const std::string& name) {
  const std::string extension = lower_case(fs::u8path(name).extension().u8string());
  return std::any_of(registry.formats().begin(), registry.formats().end(), [&](const auto& format) {
    return format.descriptor.reads && contains(format.descriptor.holds, "picture") &&
           contains(format.descriptor.extensions, extension);
  });
}

/// Micro-Manager and Andor's programs leave the number out of a run's first file.
bool may_begin(const std::string& name, const FileSeries& series) {
  return series.names.front().rfind(name.substr(0, name.find('.')), 0) == 0;
}

/// Consecutive entries of the first axes of some arrays, as one axis.
class JoinedStorage : public Storage {
 public:
  struct Part {
    std::shared_ptr<Storage> storage;
    Index length;
    /// Where its frames start: (first frame), () for a single frame, or (file, first frame).
    Shape place;
  };

  JoinedStorage(DType dtype, std::vector<Part> parts) : dtype_(dtype), parts_(std::move(parts)) {
    for (const Part& part : parts_) starts_.push_back(starts_.back() + part.length);
  }

  void read(const Region& region, void* data) const override {
    auto* target = static_cast<std::byte*>(data);
    const auto after = std::upper_bound(starts_.begin(), starts_.end(), region.start[0]);
    for (auto i = after - starts_.begin() - 1; starts_[i] < region.end(0); ++i) {
      const Part& part = parts_[i];
      const Index first = std::max(region.start[0], starts_[i]);
      Region own{part.place, Shape::filled(part.place.rank(), 1)};
      if (own.rank() > 0) {
        own.start.back() = first - starts_[i];
        own.size.back() = std::min(region.end(0), starts_[i + 1]) - first;
      }
      for (int axis = 1; axis < region.rank(); ++axis) {
        own.start.push_back(region.start[axis]);
        own.size.push_back(region.size[axis]);
      }
      if (!own.empty()) part.storage->read(own, target);
      target += byte_size(dtype_, own.size);
    }
  }

 private:
  DType dtype_;
  std::vector<Part> parts_;
  std::vector<Index> starts_{0};
};

/// What the first file says of its own first axis does not hold for a run of many.
Spec run_spec(const Spec& first, Index frames, Attributes attributes) {
  const int rank = first.shape.rank();
  for (const char* name : {"coordinates", "files"}) attributes.erase(name);
  if (Attributes size = attributes["pixel_size"]; size.has("z")) {
    size.erase("z");
    attributes.set("pixel_size", size);
  }
  return Spec::array(first.dtype, {frames, first.shape[rank - 2], first.shape[rank - 1]}, "TYX",
                     std::move(attributes));
}

bool holds_frames(const Spec& spec, const Spec& like) {
  const int rank = spec.shape.rank();
  const Attributes& depth = spec.attributes["pixel_size"]["z"];
  const bool is_volume = spec.axis('Z') >= 0 && depth.is_number() && depth.real() != 1;
  return (rank == 2 || rank == 3) && spec.axis('C') < 0 && !is_volume && spec.dtype == like.dtype &&
         spec.shape[rank - 2] == like.shape[like.shape.rank() - 2] &&
         spec.shape.back() == like.shape.back();
}

/// Three or four frames look like colours: tifffile saves them as such. The other files of a run
/// show what is meant.
void see_colours_as_frames(std::vector<Value>& layers) {
  const auto stack = std::find_if(layers.begin(), layers.end(), [](const Value& layer) {
    return layer.shape().rank() == 3 && layer.spec().axis('C') < 0;
  });
  if (stack == layers.end()) return;
  const Shape frame = without_first(stack->shape());
  for (Value& layer : layers) {
    Spec spec = layer.spec();
    if (spec.axes != "YXC" || Shape{spec.shape[0], spec.shape[1]} != frame) continue;
    spec.axes = "YXT";
    spec.attributes.erase("alpha");
    spec.attributes.set("stored_order", Attributes::group({{"axes", std::vector<Index>{2, 0, 1}}}));
    layer = in_meant_order(layer.relabelled(spec)).with_origin(layer.origin());
  }
}

void describe_gaps(const std::string& path, const FileSeries& series,
                   const std::vector<Index>& lengths, Attributes& attributes, Monitor& monitor) {
  for (const char* name : {"gaps", "first_number", "missing_planes"}) attributes.erase(name);
  const std::string warning = describe_gaps(series, lengths, attributes);
  if (!warning.empty()) monitor.log(Level::warning, concat(path, ": ", warning));
}

Value join_runs(const std::string& path, const FileSeries& series, const std::vector<Value>& layers,
                Monitor& monitor) {
  const Spec& first = layers.front().spec();
  std::vector<JoinedStorage::Part> parts;
  std::vector<Index> lengths;
  for (const Value& layer : layers) {
    if (series.shape.rank() > 1 || !holds_frames(first, first) ||
        !holds_frames(layer.spec(), first)) {
      const Value& odd = *std::find_if(layers.begin(), layers.end(), [&](const Value& other) {
        return (other.shape() != first.shape || other.dtype() != first.dtype) && &other >= &layer;
      });
      fail("its images differ: ", layers.front().origin(), " is a ", first, ", but ", odd.origin(),
           " is a ", odd.spec());
    }
    const bool single = layer.shape().rank() == 2;
    lengths.push_back(single ? 1 : layer.shape()[0]);
    parts.push_back({layer.storage(), lengths.back(), single ? Shape{} : Shape{0}});
  }
  Attributes attributes = first.attributes;
  describe_gaps(path, series, lengths, attributes, monitor);
  return {run_spec(first, std::accumulate(lengths.begin(), lengths.end(), Index{0}), attributes),
          std::make_shared<JoinedStorage>(first.dtype, std::move(parts))};
}

void fill_gaps(FileSeries& series, std::vector<Value>& layers) {
  constexpr Index most = Index{1} << 20;
  const Value blank = Value::zeros(layers.front().spec());
  for (auto gap = series.gaps.rbegin(); gap != series.gaps.rend(); ++gap) {
    if (static_cast<Index>(layers.size()) + gap->files > most) {
      fail("--gaps fill: that is beyond the limit of ", most, " files");
    }
    layers.insert(layers.begin() + static_cast<Index>(gap->at), gap->files, blank);
  }
  series.gaps.clear();
  series.shape = {static_cast<Index>(layers.size())};
}

/// Those that the names give, unless the files have them too.
std::string leading_axes(const FileSeries& series, const Spec& layer) {
  std::string axes = series.axes;
  for (char& letter : axes) {
    if (layer.axis(letter) >= 0) letter = 'Q';
  }
  if (axes.size() > 1 || (!axes.empty() && axes != "Q")) return axes;
  return layer.axis('T') >= 0 ? "Q" : (layer.axis('Z') >= 0 ? "T" : "Z");
}

/// Nests the layers, from the last of the leading axes to the first.
std::shared_ptr<Storage> nested(std::vector<Value> layers, const Shape& leading) {
  for (int axis = leading.rank() - 1; axis > 0; --axis) {
    const Spec spec = Spec::array(layers[0].dtype(), with_first(leading[axis], layers[0].shape()));
    std::vector<Value> stacks;
    for (auto first = layers.begin(); first != layers.end(); first += leading[axis]) {
      stacks.emplace_back(spec, layer_storage({first, first + leading[axis]}));
    }
    layers = std::move(stacks);
  }
  return layer_storage(layers);
}

}  // namespace

ImageFolder::ImageFolder(const Registry& registry, std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::path given = fs::u8path(path_);
  is_folder_ = fs::is_directory(given, ignored);
  folder_ = is_folder_ ? path_ : given.parent_path().u8string();
  const fs::path listed = folder_.empty() ? "." : fs::u8path(folder_);
  if (!fs::is_directory(listed, ignored)) return;
  for (auto& [name, holds_more] : visible_entries(listed)) {
    if (!holds_more && is_image(registry, name) &&
        (is_folder_ || matches_wildcard(name, given.filename().u8string()))) {
      names_.push_back(std::move(name));
    }
  }
}

std::string ImageFolder::path_of(const std::string& name) const {
  return (fs::u8path(folder_) / fs::u8path(name)).u8string();
}

FileSeries ImageFolder::choose_series(Monitor& monitor) const {
  FileSeries chosen;
  if (is_folder_) {
    std::vector<FileSeries> found = find_file_series(names_, true);
    const auto first = std::find_if(found.begin(), found.end(), std::mem_fn(&FileSeries::numbered));
    if (first == found.end()) {
      fail("its images are not numbered; '", path_of("*"),
           "' stacks them in the order of their names");
    }
    if (std::any_of(found.begin(), found.end(), [&](const FileSeries& other) {
          return &other != &*first && (other.numbered || may_begin(other.names.front(), *first));
        })) {
      fail("it holds several series of images; choose one, or '", path_of("*"),
           "' for all:", list_series(found, folder_));
    }
    chosen = std::move(*first);
  } else {
    chosen = series_for_wildcard(names_, fs::u8path(path_).filename().u8string(), true);
  }
  if (chosen.names.size() < names_.size()) {
    const std::set<std::string> taken(chosen.names.begin(), chosen.names.end());
    Names others;
    for (const std::string& name : names_) {
      if (taken.count(name) == 0 && others.size() < 10) others.push_back(name);
    }
    monitor.log(Level::warning, concat(path_,
                                       ": images that are not of the numbered series are "
                                       "left out: ",
                                       join(others, ", ")));
  }
  return chosen;
}

void ImageFolder::require_no_rival() const {
  if (names_.size() < 2) return;
  std::vector<FileSeries> found = find_file_series(names_, true);
  std::error_code fault;
  const auto size_of = [&](const fs::path& file) {
    const std::uintmax_t size = fs::file_size(file, fault);
    return fault ? 0 : size;
  };
  std::uintmax_t images = 0;
  for (const FileSeries& series : found) {
    for (const std::string& name : series.names) {
      if (series.names.size() > 1) images += size_of(fs::u8path(path_of(name)));
    }
  }
  Names others;
  std::uintmax_t rest = 0;
  for (const auto& entry : fs::recursive_directory_iterator(
           fs::u8path(folder_), fs::directory_options::skip_permission_denied, fault)) {
    if (lower_case(entry.path().extension().u8string()) != ".bin") continue;
    if ((rest += size_of(entry.path())) > 10 * images) return;
    others.push_back(entry.path().lexically_relative(fs::u8path(folder_)).generic_u8string());
  }
  if (others.empty()) return;
  for (FileSeries& series : find_file_series(others, false)) found.push_back(std::move(series));
  fail("it holds both images and sensor files; choose one series:", list_series(found, folder_));
}

Value join_series(const std::string& path, FileSeries series, std::vector<Value> layers,
                  const Attributes& gaps, Monitor& monitor) {
  const Spec first = layers.front().spec();
  for (const Value& layer : layers) {
    if (layer.spec().kind != Kind::array) fail(layer.origin(), " holds no array");
    if (layer.shape() != first.shape || layer.dtype() != first.dtype) {
      see_colours_as_frames(layers);
      return join_runs(path, series, layers, monitor);
    }
  }
  if (gaps == "fill" && !series.gaps.empty()) fill_gaps(series, layers);
  Attributes attributes = first.attributes;
  const bool holds_stacks = first.axis('Z') >= 0 || first.axis('T') >= 0;
  // Files may be named after their first frames.
  const auto is_no_gap = [&](const FileSeries::Gap& gap) {
    return holds_stacks && gap.step > 1 && (gap.files + 1) * gap.step == first.shape[0];
  };
  series.gaps.erase(std::remove_if(series.gaps.begin(), series.gaps.end(), is_no_gap),
                    series.gaps.end());
  describe_gaps(path, series, std::vector<Index>(layers.size(), 1), attributes, monitor);
  if (attributes.has("gaps") && !holds_stacks && gaps != "close") {
    attributes.set("missing_planes", path);
  }
  Names files(layers.size());
  std::transform(layers.begin(), layers.end(), files.begin(), std::mem_fn(&Value::origin));
  attributes.erase("files");
  if (series.shape.rank() == 1) attributes.set("files", std::move(files));

  Shape shape = series.shape;
  for (const Index extent : first.shape) shape.push_back(extent);
  return {Spec::array(first.dtype, shape, leading_axes(series, first) + first.axes, attributes),
          nested(std::move(layers), series.shape)};
}

Value as_one_run(const Value& value) {
  const Spec& spec = value.spec();
  if (value.pending() || spec.kind != Kind::array || spec.shape.rank() != 4 ||
      spec.axis('C') >= 0 || Index(spec.attributes["files"].size()) != spec.shape[0]) {
    return value;
  }
  const Index length = spec.shape[1];
  std::vector<JoinedStorage::Part> parts;
  for (Index file = 0; file < spec.shape[0]; ++file) {
    parts.push_back({value.storage(), length, {file, 0}});
  }
  Attributes attributes = spec.attributes;
  Attributes gaps;
  for (auto [name, gap] : attributes["gaps"].members()) {
    for (const char* key : {"at", "count"}) gap.set(key, gap[key].integer() * length);
    gaps.push_back(gap);
  }
  if (!gaps.is_none()) attributes.set("gaps", gaps);
  return Value(run_spec(spec, spec.shape[0] * length, attributes),
               std::make_shared<JoinedStorage>(spec.dtype, std::move(parts)))
      .with_origin(value.origin());
}

void require_all_planes(const Spec& spec) {
  const Attributes& path = spec.attributes["missing_planes"];
  const Attributes& gaps = spec.attributes["gaps"];
  if (!path.is_text() || gaps.members().empty() || spec.axes.find_first_of("TZ") != 0) return;
  fail(path, " lacks ", gaps.members().front().value["missing"],
       ", so the later planes would be out of place; --gaps fill puts in planes of zeros, and "
       "--gaps close does without");
}

}  // namespace plenor
