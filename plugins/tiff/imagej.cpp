#include "imagej.hpp"

#include "common/bytes.hpp"
#include "common/stamp.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::tiff {
namespace {

struct HyperstackAxis {
  char letter;
  const char* key;
};
constexpr std::array<HyperstackAxis, 3> hyperstack_axes{
    {{'T', "frames"}, {'Z', "slices"}, {'C', "channels"}}};

std::optional<double> number_of(const Attributes& text) {
  const auto number = text.is_text() ? parse_number<double>(text.text()) : std::nullopt;
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Index count_of(const Attributes& text) {
  return static_cast<Index>(std::clamp(number_of(text).value_or(1), 1.0, 1e15));
}

/// Java's \uXXXX.
std::string unescape(std::string text) {
  for (std::size_t at = 0; (at = text.find("\\u", at)) != std::string::npos; ++at) {
    std::uint32_t code = 0;
    const std::string digits = text.substr(at + 2, 4);
    if (std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr !=
        digits.data() + 4) {
      continue;
    }
    std::string letter;
    append_utf8(letter, code);
    text.replace(at, 6, letter);
  }
  return text;
}

/// Resolutions pass through float32, so this takes the shortest decimal that is as near as that.
double tidy(double value) {
  for (int digits = 0; digits < 8; ++digits) {
    const double scale = std::pow(10.0, digits - std::floor(std::log10(value)));
    const double rounded = std::round(value * scale) / scale;
    if (std::abs(rounded - value) <= 1.2e-7 * value) return rounded;
  }
  return value;
}

/// JSON with no equals sign, which readers would take for the end of a key.
std::string escaped_json(const Attributes& value) {
  std::string text;
  for (const char letter : formats::to_json(value)) {
    text += letter == '=' ? "\\u003d" : std::string(1, letter);
  }
  return text;
}

std::vector<double> coordinates_of(const Spec& spec, char letter) {
  const Attributes& values = spec.attributes["coordinates"][lower_case({&letter, 1})];
  const bool numeric =
      values.type() == Attributes::Type::reals || values.type() == Attributes::Type::integers;
  const bool fits = spec.axis(letter) >= 0 && Index(values.size()) == spec.extent(letter);
  return numeric && fits ? values.numbers() : std::vector<double>();
}

/// ImageJ puts slice i at (i - zorigin) * spacing, with a positive spacing. Any other z values
/// are only in the labels.
std::string depth_lines(const Spec& spec) {
  const std::vector<double> z = coordinates_of(spec, 'Z');
  if (z.size() < 2) {
    const Attributes& spacing = spec.attributes["pixel_size"]["z"];
    return spacing.is_number() ? concat("spacing=", spacing, '\n') : "";
  }
  const double step = (z.back() - z.front()) / static_cast<double>(z.size() - 1);
  if (!std::isnormal(step)) return "";
  for (std::size_t i = 0; i < z.size(); ++i) {
    if (std::abs(z.front() + i * step - z[i]) > 1e-6 * std::abs(step)) return "";
  }
  return concat("spacing=", std::abs(step), '\n',
                step > 0 ? concat("zorigin=", 0 - z.front() / step, '\n') : "");
}

/// "z=12.5" for each page, or nothing if no axis has coordinates.
std::vector<std::string> slice_labels(const Spec& spec, const Shape& pages) {
  std::vector<std::string> labels;
  for (int axis = 0; axis < pages.rank(); ++axis) {
    const std::vector<double> values = coordinates_of(spec, spec.axes[axis]);
    if (values.empty()) continue;
    labels.resize(pages.volume());
    const Index stride = pages.strides()[axis];
    for (Index page = 0; page < pages.volume(); ++page) {
      labels[page] += concat(labels[page].empty() ? "" : " ", lower_case(spec.axes.substr(axis, 1)),
                             '=', values[page / stride % pages[axis]]);
    }
  }
  return labels;
}

/// One tag holds a header and then UTF-16 texts, and the other their lengths. All are ASCII here.
void set_texts(Tiff& tiff, const std::string& info, const std::vector<std::string>& labels) {
  constexpr std::uint32_t lengths_tag = 50838;
  constexpr std::uint32_t data_tag = 50839;
  const auto word = [](const char* letters) {
    return static_cast<std::uint32_t>(formats::load_unsigned(letters, 4, true));
  };
  const std::array<std::uint32_t, 5> header{word("IJIJ"), word("info"), 1, word("labl"),
                                            std::uint32_t(labels.size())};
  std::vector<std::uint16_t> data(2 * header.size());
  std::memcpy(data.data(), header.data(), 4 * header.size());
  std::vector<std::uint32_t> lengths{std::uint32_t(4 * header.size())};
  const auto add = [&](const std::string& text) {
    data.insert(data.end(), text.begin(), text.end());
    lengths.push_back(2 * text.size());
  };
  add(info);
  std::for_each(labels.begin(), labels.end(), add);

  // libtiff keeps the name's address, and never writes to it.
  char* const name = const_cast<char*>("ImageJ metadata");
  const std::array<TIFFFieldInfo, 2> fields{
      {{lengths_tag, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_LONG, FIELD_CUSTOM, 1, 1, name},
       {data_tag, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_BYTE, FIELD_CUSTOM, 1, 1, name}}};
  tiff.check(TIFFMergeFieldInfo(tiff, fields.data(), fields.size()) == 0);
  tiff.set(lengths_tag, std::uint32_t(lengths.size()), lengths.data());
  tiff.set(data_tag, std::uint32_t(2 * data.size()), data.data());
}

/// The lines of Image > Show Info.
std::string info_lines(const std::string& name, const Attributes& value) {
  if (!value.is_group()) return concat(name, " = ", formats::to_json(value), '\n');
  std::string lines;
  for (const auto& [member_name, member] : value.members()) {
    const std::string quoted = formats::to_json(member_name);
    lines += info_lines(concat(name, name.empty() ? "" : ".", quoted.substr(1, quoted.size() - 2)),
                        member);
  }
  return lines;
}

}  // namespace

Attributes parse_imagej(const std::string& description) {
  Attributes keys;
  if (!formats::starts_with(description, "ImageJ=")) return keys;
  constexpr Index most_lines = 16384;
  if (std::count(description.begin(), description.end(), '\n') > most_lines) {
    fail("its ImageJ description is beyond the limit of ", most_lines, " lines");
  }
  for (const std::string_view line : split(description, "\n")) {
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos) {
      keys.set(line.substr(0, equals), std::string(line.substr(equals + 1)));
    }
  }
  return keys;
}

Attributes pixel_size_from(const Contents& contents, const std::string& unit) {
  const double x = contents.x_resolution;
  const double y = contents.y_resolution > 0 ? contents.y_resolution : x;
  if (!(x > 0) || !std::isfinite(x + y)) return {};
  return Attributes::group({{"x", tidy(1 / x)}, {"y", tidy(1 / y)}, {"unit", plain_unit(unit)}});
}

Arrangement arrange_imagej(const Attributes& keys, const Contents& contents) {
  Arrangement arrangement;
  const Page& page = contents.pages.front();
  for (const auto& [letter, key] : hyperstack_axes) {
    const Index count = count_of(keys[key]);
    // ImageJ counts the samples of 48-bit colour as channels.
    const bool samples = letter == 'C' && count == page.samples && page.bits > 8;
    if (count == 1 || samples) continue;
    arrangement.shape.push_back(count);
    arrangement.axes += letter;
  }
  if (arrangement.axes.empty() && page.samples == 1 && count_of(keys["images"]) > 1) {
    arrangement = {{count_of(keys["images"])}, "Z", {}, {}};
  }
  const Spec pages = Spec::array(DType::uint8, arrangement.shape, arrangement.axes);

  const std::string unit = unescape(to_string(keys["unit"]).substr(0, 256));
  const std::optional<double> spacing = number_of(keys["spacing"]);
  Attributes pixel_size = unit.empty() ? Attributes() : pixel_size_from(contents, unit);
  if (spacing) pixel_size.set("z", *spacing);
  if (!pixel_size.is_none()) arrangement.attributes.set("pixel_size", pixel_size);
  if (const auto interval = number_of(keys["finterval"])) {
    arrangement.attributes.set("frame_interval", *interval);
  }
  const std::optional<double> origin = number_of(keys["zorigin"]);
  if (origin && pages.axis('Z') >= 0 && pages.extent('Z') <= Index(contents.pages.size())) {
    std::vector<double> z(pages.extent('Z'));
    for (std::size_t i = 0; i < z.size(); ++i) z[i] = (i - *origin) * spacing.value_or(1);
    arrangement.attributes.set("coordinates", Attributes::group({{"z", z}}));
  }
  return arrangement;
}

bool fits_imagej(std::string_view page_axes) {
  for (const HyperstackAxis& axis : hyperstack_axes) {
    if (!page_axes.empty() && page_axes.front() == axis.letter) page_axes.remove_prefix(1);
  }
  return page_axes.empty();
}

void describe_for_imagej(Tiff& tiff, const Spec& spec, int page_rank) {
  Shape pages;
  std::string counts;
  for (int axis = 0; axis < page_rank; ++axis) {
    pages.push_back(spec.shape[axis]);
    for (const auto& [letter, key] : hyperstack_axes) {
      if (letter == spec.axes[axis]) counts += concat(key, '=', spec.shape[axis], '\n');
    }
  }
  std::string text = concat("ImageJ=1.11a\nimages=", pages.volume(), '\n', counts);
  if (page_rank > 1) text += "hyperstack=true\n";
  if (spec.axis('C') >= 0 && spec.axis('C') < page_rank) text += "mode=grayscale\n";
  const Attributes& unit = spec.attributes["pixel_size"]["unit"];
  const std::string depth = depth_lines(spec);
  if (unit.is_text() || !depth.empty() || spec.attributes.has("pixel_size")) {
    const std::string quoted = escaped_json(unit.is_text() ? plain_unit(unit.text()) : "pixel");
    text += concat("unit=", quoted.substr(1, quoted.size() - 2), '\n', depth);
  }
  const Attributes& interval = spec.attributes["frame_interval"];
  if (interval.is_number()) text += concat("finterval=", interval, '\n');
  text += concat("plenor=", escaped_json(formats::make_stamp(spec)), '\n');
  tiff.set(TIFFTAG_IMAGEDESCRIPTION, text.c_str());

  // libtiff, and so most other programs, warn of these tags: they are only worth that for labels.
  const std::vector<std::string> labels = slice_labels(spec, pages);
  if (!labels.empty()) set_texts(tiff, info_lines("", spec.attributes), labels);
}

}  // namespace plenor::tiff
