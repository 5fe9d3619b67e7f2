// MetaMorph's STK: one directory, whose private tags count and describe the planes that follow.
#include "common/dense.hpp"
#include "plenor/abi/text_file.hpp"
#include "series.hpp"

namespace plenor::tiff {
namespace {

constexpr int settings_tag = 33628;
constexpr int planes_tag = 33629;

/// Always little-endian.
std::vector<double> read_words(const plugin::File& file, std::uint64_t offset,
                               std::uint64_t count) {
  formats::require_bytes(file.size(), offset, 4 * count);
  formats::Bytes bytes(4 * count);
  file.read(offset, bytes.data(), bytes.size());
  std::vector<double> words(count);
  for (std::size_t i = 0; i < count; ++i)
    words[i] = formats::load_unsigned(&bytes[4 * i], 4, false);
  return words;
}

/// The settings are pairs of a number, and a value or its offset.
Attributes read_pixel_size(const plugin::File& file, const Page& page) {
  enum Setting { calibrated = 3, x_size, y_size, unit_name };
  const RawTag tag = find_raw_tag(file, page, settings_tag);
  if (tag.type != TIFF_LONG || tag.count > 4096 || tag.offset + 8 * tag.count > file.size())
    return {};
  const std::vector<double> words = read_words(file, tag.offset, 2 * tag.count);
  std::array<std::uint64_t, unit_name + 1> settings{};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (words[i] <= double{unit_name})
      settings.at(std::size_t(words[i])) = std::uint64_t(words[i + 1]);
  }
  if (std::count(settings.begin() + calibrated, settings.end(), 0) > 0) return {};
  const std::vector<double> x = read_words(file, settings[x_size], 2);
  const std::vector<double> y = read_words(file, settings[y_size], 2);
  std::string unit(std::size_t(std::min(read_words(file, settings[unit_name], 1)[0], 64.0)), '\0');
  file.read(settings[unit_name] + 4, unit.data(), unit.size());
  if (x[0] * x[1] * y[0] * y[1] == 0) return {};
  unit = normalise_text(unit.substr(0, unit.find('\0')));
  return Attributes::group({{"x", x[0] / x[1]}, {"y", y[0] / y[1]}, {"unit", plain_unit(unit)}});
}

}  // namespace

std::optional<Arrangement> arrange_metamorph(const plugin::File& file, const Contents& contents) {
  const Page& page = contents.pages.front();
  const RawTag tag = find_raw_tag(file, page, planes_tag);
  if (tag.count == 0 || tag.type != TIFF_RATIONAL || contents.pages.size() > 1) return {};
  require_page_count(static_cast<Index>(std::min<std::uint64_t>(tag.count, INT32_MAX)));
  Arrangement arrangement;
  Attributes pixel_size = read_pixel_size(file, page);
  if (tag.count > 1) {
    if (!page.uncompressed() || page.chunks.size() != 1) {
      fail("it is a MetaMorph stack of ", tag.count,
           " compressed planes, which is not read; save it without compression");
    }
    // For each plane: its distance from the last as a fraction, the day and millisecond of its
    // making, and those of its last change.
    const std::vector<double> words = read_words(file, tag.offset, 6 * tag.count);
    const double step =
        words[7] == 0 ? 0 : std::abs(std::int32_t(std::uint32_t(words[6]))) / words[7];
    const std::size_t last = words.size() - 6;
    const double seconds =
        (words[last + 2] - words[2]) * 86400 + (words[last + 3] - words[3]) / 1e3;
    arrangement.shape = {static_cast<Index>(tag.count)};
    arrangement.axes = step == 0 && seconds > 0 ? "T" : "Z";
    if (step > 0 && !pixel_size.is_none()) pixel_size.set("z", step);
    if (arrangement.axes == "T") {
      arrangement.attributes.set("frame_interval", seconds / static_cast<double>(tag.count - 1));
    }
  }
  if (!pixel_size.is_none()) arrangement.attributes.set("pixel_size", pixel_size);
  return arrangement;
}

}  // namespace plenor::tiff
