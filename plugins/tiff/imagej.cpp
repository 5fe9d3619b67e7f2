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
    text.replace(at, 6, to_utf8({char(code >> 8U), char(code)}, "UTF-16BE").value_or("?"));
  }
  return text;
}

std::string unit_of(const Attributes& keys, const char* name, const std::string& absent) {
  return keys.has(name) ? unescape(std::string(trim(keys[name].text().substr(0, 256)))) : absent;
}

/// The curves of Analyze > Calibrate, by their numbers.
double calibrated(int curve, const std::array<double, 5>& p, double x) {
  const auto [a, b, c, d, e] = p;
  switch (curve) {
    case 4: return a * std::exp(b * x);
    case 5: return a * std::pow(x, b);
    case 6: return x == 0 ? -1000 * a : a * std::log(b * x);
    case 7: return d + (a - d) / (1 + std::pow(x / c, b));
    case 8: return x <= a ? 0 : b * std::pow(x - a, c) * std::exp((a - x) / d);
    case 9: return x <= c ? std::nan("") : a + b * std::log(x - c);
    case 10: return x >= d || x < a ? 0 : c * std::pow((x - a) / (d - x), 1 / b);
    case 11: return a * std::exp(-b * x) + c;
    case 12: return a + (b - a) * std::exp(-(x - c) * (x - c) / (2 * d * d));
    case 13: return a * (1 - std::exp(-b * x)) + c;
    default: return a + x * (b + x * (c + x * (d + x * e)));
  }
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

std::vector<float> imagej_calibration(const Attributes& keys, const Page& page) {
  constexpr int last_curve = 13;
  constexpr int optical_density = 21;
  const double curve = number_of(keys["cf"]).value_or(-1);
  const bool is_curve = curve >= 0 && curve <= last_curve && keys.has("c1");
  const bool is_density = curve == optical_density && page.bits == 8;
  if (!(is_curve || is_density) || page.samples > 1 || page.dtype() == DType::int8 ||
      traits(page.dtype()).bytes > 2) {
    return {};
  }
  std::array<double, 5> p{};
  for (std::size_t i = 0; i < p.size(); ++i) p.at(i) = number_of(keys[concat('c', i)]).value_or(0);
  const bool clips = keys["zeroclip"] == "true";
  if (curve == 0 && p[0] == 0 && p[1] == 1) return {};
  std::vector<float> table(std::size_t{1} << 8 * traits(page.dtype()).bytes);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const auto x = static_cast<double>(i);
    const double value = is_curve
                             ? calibrated(static_cast<int>(curve), p, x)
                             : std::log10(255 / std::max(page.was_inverted ? 255 - x : x, 0.5));
    table[i] = clips && value < 0 ? 0 : static_cast<float>(value);
  }
  return table;
}

Arrangement arrange_imagej(const plugin::FileRequest& request, const Attributes& keys,
                           const Contents& contents) {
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

  const std::string unit = unit_of(keys, "unit", "");
  Attributes pixel_size = unit.empty() ? Attributes() : pixel_size_from(contents, unit);
  if (contents.resolution_unit == RESUNIT_CENTIMETER && unit == "um" && !pixel_size.is_none()) {
    for (const char* axis : {"x", "y"}) pixel_size.set(axis, tidy(pixel_size[axis].real() * 1e4));
  }
  const auto in_unit = [&](double length, const char* key) {
    const std::string own = unit_of(keys, key, unit);
    const std::optional<double> converted = convert_length(length, own, unit);
    if (!converted) {
      request.warn(concat("its ", key, " '", own, "' cannot be put in '", unit,
                          "', so that size is left out"));
    }
    return converted;
  };
  if (!pixel_size.is_none()) {
    const std::optional<double> height = in_unit(pixel_size["y"].real(), "yunit");
    if (height) {
      pixel_size.set("y", *height);
    } else {
      pixel_size.erase("y");
    }
  }
  // ImageJ leaves out a spacing of 1.
  std::optional<double> spacing = number_of(keys["spacing"]);
  if (!spacing && !pixel_size.is_none() && pages.axis('Z') >= 0) spacing = 1;
  if (spacing) spacing = in_unit(std::abs(*spacing), "zunit");
  if (spacing) pixel_size.set("z", *spacing);
  if (!pixel_size.is_none()) arrangement.attributes.set("pixel_size", pixel_size);
  const std::string time_unit = unit_of(keys, "tunit", "sec");
  if (const auto interval = number_of(keys["finterval"])) {
    const std::optional<double> seconds = in_seconds(*interval, time_unit);
    if (seconds) arrangement.attributes.set("frame_interval", *seconds);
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
