#include "description.hpp"

#include "common/stamp.hpp"
#include "common/units.hpp"

namespace plenor::zarr {
namespace {

using Members = std::initializer_list<Attributes::Member>;

Attributes object(Members members) { return Attributes::group(members); }

Attributes list_of(std::initializer_list<Attributes> items) {
  Attributes list = Attributes::list();
  for (const Attributes& item : items) list.push_back(item);
  return list;
}

/// A codec, a grid or an encoding of Zarr 3.
Attributes named(const std::string& name, Members settings) {
  return object({{"name", name}, {"configuration", object(settings)}});
}

/// With those rows and columns, and along the other axes the array's extents or else ones.
std::vector<Index> extents(const Plan& plan, bool whole, Index height, Index width) {
  std::vector<Index> sizes(plan.stored.shape.begin(), plan.stored.shape.end() - 2);
  if (!whole) std::fill(sizes.begin(), sizes.end(), 1);
  sizes.insert(sizes.end(), {height, width});
  return sizes;
}

Attributes array_version_2(const Plan& plan, const Level& level) {
  const DTypeTraits& type = traits(plan.stored.dtype);
  Attributes compressor;
  if (plan.codec) compressor = object({{"id", plan.codec_name}, {"level", compression_level}});
  if (plan.codec == Codec::blosc) {
    compressor = object({{"id", "blosc"},
                         {"cname", blosc_compressor},
                         {"clevel", compression_level},
                         {"shuffle", 1},
                         {"blocksize", 0}});
  }
  const char order = type.bytes == 1 ? '|' : (formats::machine_is_big_endian() ? '>' : '<');
  return object({{"zarr_format", 2},
                 {"shape", extents(plan, true, level.height, level.width)},
                 {"chunks", extents(plan, false, level.chunk_height, level.chunk_width)},
                 {"dtype", concat(order, type.name[0], type.bytes)},
                 {"compressor", compressor},
                 {"fill_value", 0},
                 {"order", "C"},
                 {"filters", {}},
                 {"dimension_separator", "/"}});
}

Attributes array_version_3(const Plan& plan, const Level& level) {
  Attributes codecs =
      list_of({named("bytes", {{"endian", formats::machine_is_big_endian() ? "big" : "little"}})});
  if (plan.codec == Codec::blosc) {
    codecs.push_back(named("blosc", {{"cname", blosc_compressor},
                                     {"clevel", compression_level},
                                     {"shuffle", "shuffle"},
                                     {"typesize", traits(plan.stored.dtype).bytes},
                                     {"blocksize", 0}}));
  }
  if (plan.codec == Codec::zstd)
    codecs.push_back(named("zstd", {{"level", compression_level}, {"checksum", false}}));
  if (plan.codec == Codec::gzip) codecs.push_back(named("gzip", {{"level", compression_level}}));
  const Attributes sharding =
      named("sharding_indexed",
            {{"chunk_shape", extents(plan, false, level.chunk_height, level.chunk_width)},
             {"codecs", codecs},
             {"index_codecs",
              list_of({named("bytes", {{"endian", "little"}}), object({{"name", "crc32c"}})})},
             {"index_location", "end"}});
  std::vector<std::string> names;
  for (const char letter : plan.stored.axes) names.push_back(lower_case({&letter, 1}));
  const Index shard_width = level.chunks_across() * level.chunk_width;
  return object(
      {{"zarr_format", 3},
       {"node_type", "array"},
       {"shape", extents(plan, true, level.height, level.width)},
       {"data_type", to_string(plan.stored.dtype)},
       {"chunk_grid",
        named("regular", {{"chunk_shape", extents(plan, false, level.chunk_height, shard_width)}})},
       {"chunk_key_encoding", named("default", {{"separator", "/"}})},
       {"fill_value", 0},
       {"codecs", list_of({sharding})},
       {"dimension_names", names}});
}

struct Axis {
  Attributes description;
  double step = 1;
  double offset = 0;
};

Axis axis_of(const Attributes& attributes, char letter) {
  const std::string name = lower_case({&letter, 1});
  Axis axis{object({{"name", name},
                    {"type", letter == 'T'   ? "time"
                             : letter == 'C' ? "channel"
                                             : "space"}})};
  const Attributes& step =
      letter == 'T' ? attributes["frame_interval"] : attributes["pixel_size"][name];
  bool known = step.is_number() && std::isnormal(step.real());
  if (known) axis.step = step.real();
  if (const Attributes& z = attributes["coordinates"]["z"];
      letter == 'Z' && z.type() == Attributes::Type::reals && z.size() > 1) {
    const std::vector<double>& values = z.reals();
    const double even = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
    bool rises_evenly = even > 0 && std::isfinite(even);
    for (std::size_t i = 0; i < values.size(); ++i)
      rises_evenly = rises_evenly && std::abs(values[0] + i * even - values[i]) <= 1e-6 * even;
    if (rises_evenly) axis = {axis.description, even, values[0]};
    known = known || rises_evenly;
  }
  const std::string unit =
      letter == 'T' ? "second" : formats::long_unit(to_string(attributes["pixel_size"]["unit"]));
  if (known && !unit.empty()) axis.description.set("unit", unit);
  return axis;
}

Attributes multiscale(const Plan& plan) {
  std::vector<Axis> axes;
  Attributes described;
  for (const char letter : plan.stored.axes)
    described.push_back(axes.emplace_back(axis_of(plan.source.attributes, letter)).description);
  Attributes datasets;
  for (std::size_t level = 0; level < plan.levels.size(); ++level) {
    std::vector<double> scale;
    std::vector<double> translation;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const double times = i + 2 < axes.size() ? 1 : std::ldexp(1.0, static_cast<int>(level));
      scale.push_back(axes[i].step * times);
      // A mean lies in the middle of its pixels, and a label is that of the first.
      translation.push_back(axes[i].offset +
                            (plan.holds_labels() ? 0 : axes[i].step * (times - 1) / 2));
    }
    datasets.push_back(
        object({{"path", to_text(level)},
                {"coordinateTransformations",
                 list_of({object({{"type", "scale"}, {"scale", scale}}),
                          object({{"type", "translation"}, {"translation", translation}})})}}));
  }
  Attributes all = object({{"name", "image"},
                           {"type", plan.holds_labels() ? "nearest" : "mean"},
                           {"axes", described},
                           {"datasets", datasets}});
  if (!plan.version_3) all.set("version", "0.4");
  return all;
}

/// How viewers show each channel.
Attributes rendering(const Plan& plan, const std::vector<Range>& ranges) {
  constexpr std::array colours{"FF0000", "00FF00", "0000FF", "FF00FF", "00FFFF", "FFFF00"};
  const Attributes& names = plan.source.attributes["channel_names"];
  Attributes channels;
  for (std::size_t c = 0; c < ranges.size(); ++c) {
    const auto [low, high] = ranges[c].first <= ranges[c].second ? ranges[c] : Range(0, 1);
    Attributes channel =
        object({{"active", true},
                {"color", ranges.size() == 1 ? "FFFFFF" : colours.at(c % colours.size())},
                {"window", object({{"min", low}, {"max", high}, {"start", low}, {"end", high}})}});
    if (names.type() == Attributes::Type::texts && names.size() == ranges.size())
      channel.set("label", names.texts()[c]);
    channels.push_back(channel);
  }
  return object({{"channels", channels}});
}

}  // namespace

std::map<std::string, std::string> describe(const Plan& plan, const std::vector<Range>& ranges) {
  Attributes ome = object({{"multiscales", list_of({multiscale(plan)})}});
  if (plan.holds_labels()) {
    ome.set("image-label", plan.version_3 ? object({}) : object({{"version", "0.4"}}));
  } else {
    ome.set("omero", rendering(plan, ranges));
  }
  const std::string stamp = formats::to_json(
      formats::make_stamp(plan.source).set("stated", stated_attributes(ome, plan.stored)));

  std::map<std::string, std::string> files;
  if (plan.version_3) {
    const Attributes attributes = object({{"ome", ome.set("version", "0.5")}, {"plenor", stamp}});
    files["zarr.json"] = formats::to_json(
        object({{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}}));
  } else {
    files[".zgroup"] = formats::to_json(object({{"zarr_format", 2}}));
    files[".zattrs"] = formats::to_json(ome.set("plenor", stamp));
  }
  for (std::size_t i = 0; i < plan.levels.size(); ++i) {
    files[concat(i, plan.version_3 ? "/zarr.json" : "/.zarray")] = formats::to_json(
        (plan.version_3 ? array_version_3 : array_version_2)(plan, plan.levels[i]));
  }
  return files;
}

}  // namespace plenor::zarr
