#include "series.hpp"

#include "common/dense.hpp"
#include "common/orientation.hpp"
#include "common/stamp.hpp"
#include "imagej.hpp"
#include "ome.hpp"

namespace plenor::tiff {
namespace {

using Numbers = std::vector<Index>;

std::string describe(const Page& page) {
  Shape shape{page.height, page.width};
  if (page.channels() > 1) shape.push_back(page.channels());
  return concat(page.dtype(), ", ", shape, page.is_cmyk() ? ", CMYK" : "",
                page.is_lab() ? ", L*a*b*" : "",
                page.alpha == EXTRASAMPLE_ASSOCALPHA ? ", premultiplied" : "",
                page.orientation > 1 ? concat(", orientation ", page.orientation) : "");
}

/// "0-2,5"
std::string as_ranges(const Numbers& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(last > first ? concat(numbers[first], '-', numbers[last])
                                  : concat(numbers[first]));
  }
  return join(ranges, ",");
}

Numbers parse_ranges(const std::string& item, Index count) {
  Numbers numbers;
  for (const std::string_view range : split(item, ",")) {
    const auto ends = split(range, "-");
    const Index first = parse_number<Index>(ends.front()).value_or(-1);
    const Index last = parse_number<Index>(ends.back()).value_or(-1);
    if (ends.size() > 2 || first < 0 || last < first || last >= count) {
      refuse("':", item, "' does not name pages; it has :0",
             count > 1 ? concat('-', count - 1) : "");
    }
    require_page_count(static_cast<Index>(numbers.size()) + last - first + 1);
    for (Index number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

void require_alike(const plugin::FileRequest& request, const Contents& contents,
                   const Numbers& numbers) {
  constexpr std::size_t most = 40;
  std::vector<std::pair<std::string, Numbers>> kinds;
  for (const Index number : numbers) {
    const std::string kind = describe(contents.pages[number]);
    auto found = std::find_if(kinds.begin(), kinds.end(),
                              [&](const auto& known) { return known.first == kind; });
    if (found == kinds.end() && kinds.size() == most) continue;
    if (found == kinds.end()) found = kinds.insert(found, {kind, {}});
    found->second.push_back(number);
  }
  if (kinds.size() == 1) return;
  std::string choices;
  for (const auto& [kind, pages] : kinds) {
    choices += concat("\n  ", request.name, ':', as_ranges(pages), "  (", kind, ')');
  }
  fail("its pages differ in size or type; choose some by their numbers:", choices);
}

Numbers full_size_pages(const plugin::FileRequest& request, const Contents& contents) {
  Numbers pages;
  Numbers previews;
  for (std::size_t number = 0; number < contents.pages.size(); ++number) {
    (contents.pages[number].preview ? previews : pages).push_back(static_cast<Index>(number));
  }
  if (pages.empty()) return previews;
  if (!previews.empty()) {
    request.warn(concat("its reduced-size pages (", as_ranges(previews), ") are left out; ",
                        request.name, ':', previews.front(), " reads one"));
  }
  return pages;
}

/// Beyond 4 GiB, ImageJ and tifffile write one directory, and then the other pages' bare pixels.
/// MetaMorph always does, with its directory `anywhere`.
void add_implied_pages(const plugin::FileRequest& request, Contents& contents, Index count,
                       bool anywhere) {
  if (contents.pages.size() != 1 || count <= 1) return;
  Page page = contents.pages.front();
  if (!page.uncompressed() || page.tiled || page.chunks.size() != 1) return;
  Extent& pixels = page.chunks.front();
  // libtiff puts a directory after its pixels. Then this is one page with a description of more.
  if (page.directory > pixels.offset && !anywhere) return;
  const Spec all = Spec::array(DType::uint8, {count, static_cast<Index>(pixels.bytes)});
  formats::require_bytes(request.file().size(), pixels.offset, all.bytes());
  require_page_count(count);
  contents.pages.front().palette.clear();
  page.palette.clear();
  page.described_pages = 0;
  for (Index number = 1; number < count; ++number) {
    pixels.offset += pixels.bytes;
    contents.pages.push_back(page);
  }
}

/// tifffile's description gives the shape of the whole array, and may give its axes.
std::optional<Spec> shaped_spec(const Attributes& description) {
  const Attributes& extents = description["shape"];
  if (extents.type() != Attributes::Type::integers || extents.size() > Shape::max_rank) return {};
  Shape shape;
  for (const Index extent : extents.integers()) shape.push_back(extent);
  Spec spec = Spec::array(DType::uint8, shape);
  const Attributes& axes = description["axes"];
  spec.axes = axes.is_text() && axes.text().size() == extents.size() ? axes.text() : "";
  for (char& letter : spec.axes) {
    if (letter == 'S') letter = 'C';
    if (std::string_view("TZCYX").find(letter) == std::string_view::npos) letter = 'Q';
  }
  return spec;
}

std::optional<Arrangement> arrange_shaped(const Spec& shaped, const Page& page) {
  const Index page_volume = page.height * page.width * page.samples;
  const int page_rank = page.samples > 1 ? 3 : 2;
  if (shaped.shape.volume() == 0 || shaped.shape.volume() % page_volume != 0) return {};
  const Index count = shaped.shape.volume() / page_volume;
  Arrangement arrangement;
  for (int axis = 0; axis < shaped.shape.rank() - page_rank; ++axis) {
    if (arrangement.shape.volume() == count && shaped.shape[axis] != 1) break;
    arrangement.shape.push_back(shaped.shape[axis]);
  }
  if (arrangement.shape.volume() != count) return {};
  arrangement.axes = shaped.axes.substr(0, arrangement.shape.rank());
  if (arrangement.axes == "Q") arrangement.axes.clear();
  return arrangement;
}

/// ImageJ's palettes and white-is-zero are for display only, and tifffile marks NumPy's booleans as
/// white-is-zero. Both programs read the stored values back.
void keep_stored_values(Contents& contents, bool imagej, bool shaped, bool indices) {
  for (Page& page : contents.pages) {
    if (imagej || indices) page.palette = {};
    if (page.photometric == PHOTOMETRIC_MINISWHITE && (imagej || (shaped && page.bits == 1))) {
      page.photometric = PHOTOMETRIC_MINISBLACK;
      page.was_inverted = true;
    }
  }
}

/// From the resolution tags, unless they are the defaults of drawing programs.
Attributes plain_pixel_size(const Contents& contents) {
  const double x = contents.x_resolution;
  const bool per_inch = contents.resolution_unit == RESUNIT_INCH;
  if (x == 1 || (!per_inch && contents.resolution_unit != RESUNIT_CENTIMETER)) return {};
  for (const double screen : {72, 96}) {
    const double dots = per_inch ? screen : screen / 2.54;
    if (std::abs(x - dots) < (per_inch ? 0.5 : 0.1) || x == std::round(dots) ||
        x == std::floor(dots))
      return {};
  }
  return pixel_size_from(contents, per_inch ? "inch" : "cm");
}

Shape without_ones(const Shape& shape) {
  Shape kept;
  for (const Index extent : shape) {
    if (extent != 1) kept.push_back(extent);
  }
  return kept;
}

Spec make_spec(const Series& series, const Arrangement& arrangement) {
  const Page& page = series.pages.front();
  Shape shape = arrangement.shape;
  std::string axes = arrangement.axes;
  if (axes.empty()) {
    axes = std::string(Shape::max_rank, 'Q') + "TZ";
    axes.erase(0, axes.size() - shape.rank());
  }
  if (page.channels() > 1) std::replace(axes.begin(), axes.end(), 'C', 'Q');
  const Shape stored = series.stored_shape();
  const char* letters = series.samples_first ? "CYX" : "YXC";
  for (int axis = 0; axis < 3; ++axis) {
    if (letters[axis] == 'C' && page.channels() == 1) continue;
    shape.push_back(stored[axis + 1]);
    axes += letters[axis];
  }
  return Spec::array(page.dtype(), shape, axes, arrangement.attributes);
}

/// Pages cannot show every axis of length 1, nor arrays of fewer than two axes.
void restore_ones(Spec& spec, const std::optional<Spec>& described) {
  if (!described || described->shape == spec.shape ||
      without_ones(described->shape) != without_ones(spec.shape)) {
    return;
  }
  Shape one_channel = spec.shape;
  if (one_channel.rank() < Shape::max_rank) one_channel.push_back(1);
  const bool adds_channel = described->axes.empty() && described->shape == one_channel;
  spec = Spec::array(spec.dtype, described->shape, adds_channel ? spec.axes + 'C' : described->axes,
                     spec.attributes);
}

/// For a run that stopped early: keeps the whole entries of the first axis that has any.
void cut_to_whole_entries(const plugin::FileRequest& request, Arrangement& arrangement,
                          Numbers& numbers) {
  const Shape planned = arrangement.shape;
  const auto count = static_cast<Index>(numbers.size());
  const std::string axes = std::exchange(arrangement.axes, {});
  arrangement.shape = {};
  for (int axis = 0; axis < planned.rank(); ++axis) {
    const Index extent = std::min(planned[axis], count / planned.strides()[axis]);
    if (arrangement.shape.rank() == 0 && extent <= 1) continue;
    arrangement.shape.push_back(extent);
    if (!axes.empty()) arrangement.axes += axes[axis];
  }
  numbers.resize(arrangement.shape.volume());
  arrangement.attributes.erase("coordinates");
  request.warn(concat("its description tells of ", planned.volume(), " pages, but it has ", count,
                      Index(numbers.size()) < count
                          ? concat("; the ", numbers.size(), " that make whole stacks are read")
                          : ""));
}

/// The pages of each series that a description starts, and of what follows one without.
std::vector<Numbers> split_series(const Contents& contents) {
  std::vector<Numbers> all;
  Index left = 0;
  bool has_stack = false;
  for (std::size_t number = 0; number < contents.pages.size(); ++number) {
    const Page& page = contents.pages[number];
    if (page.preview) continue;
    // Some writers put the series' description on each of its pages.
    const bool repeats = !all.empty() && page.described_pages > 1 &&
                         page.described_pages == contents.pages[all.back().front()].described_pages;
    if (all.empty() || (page.described_pages > 0 && !repeats) || left == 0) {
      all.emplace_back();
      left = page.described_pages > 1 ? page.described_pages : INT64_MAX;
    }
    has_stack = has_stack || page.described_pages > 1;
    all.back().push_back(static_cast<Index>(number));
    --left;
  }
  // Planes that were written one by one are a stack.
  return has_stack ? all : std::vector<Numbers>();
}

/// Of a file of several series, leaves the one that the request names as if it were the file.
void choose_series(plugin::FileRequest& request, Contents& contents) {
  if (const Attributes imagej = parse_imagej(contents.description); imagej.has("images")) {
    contents.pages[0].described_pages = parse_number<Index>(imagej["images"].text()).value_or(0);
  }
  const std::vector<Numbers> all = split_series(contents);
  if (all.size() < 2) return;
  std::string choices;
  for (const Numbers& numbers : all) {
    if (request.item == as_ranges(numbers)) {
      contents = scan(request.file(), numbers.front());
      std::vector<Page> pages;
      for (const Index number : numbers) pages.push_back(contents.pages[number]);
      contents.pages = std::move(pages);
      return request.item.clear();
    }
    if (choices.size() > 2000) continue;
    choices += concat("\n  ", request.name, ':', as_ranges(numbers), "  (", numbers.size(),
                      numbers.size() > 1 ? " pages of " : " page of ",
                      describe(contents.pages[numbers.front()]), ')');
  }
  if (request.item.empty())
    fail("it holds several series of pages; choose one, or any pages:", choices);
}

Series collect(const plugin::FileRequest& request, const Contents& contents,
               Arrangement arrangement) {
  Numbers numbers =
      arrangement.pages.empty() ? full_size_pages(request, contents) : arrangement.pages;
  require_alike(request, contents, numbers);
  const auto count = static_cast<Index>(numbers.size());
  if (count < arrangement.shape.volume()) {
    cut_to_whole_entries(request, arrangement, numbers);
  } else if (count > arrangement.shape.volume()) {
    arrangement.shape = {count};
    arrangement.axes.clear();
    arrangement.attributes.erase("coordinates");
  }
  Series series;
  series.other_files = contents.other_files;
  for (const Index number : numbers) {
    require_support(series.pages.emplace_back(contents.pages[number]));
  }
  const Page& page = series.pages.front();
  series.samples_first =
      page.planar && page.photometric <= PHOTOMETRIC_MINISBLACK && !page.converts_colour();
  if (page.alpha != EXTRASAMPLE_UNSPECIFIED) arrangement.attributes.set("alpha", true);
  if (!page.palette.empty()) arrangement.attributes.set("has_palette", true);
  if (page.palette.empty() && page.photometric == PHOTOMETRIC_PALETTE &&
      request.options["palette"] == "indices") {
    arrangement.attributes.set("labels", numbers.size() > 1 ? "volume" : "planes");
  }
  series.spec = make_spec(series, arrangement);
  if (Index(series.spec.attributes["channel_names"].size()) != series.spec.extent('C')) {
    series.spec.attributes.erase("channel_names");
  }
  return series;
}

}  // namespace

Series find_series(plugin::FileRequest request) {
  Contents contents = scan(request.file());
  choose_series(request, contents);
  const Attributes imagej = parse_imagej(contents.description);
  const Attributes json = formats::from_json(contents.description);
  const std::optional<Spec> shaped = shaped_spec(json);

  std::optional<Arrangement> described;
  if (!imagej.is_none()) described = arrange_imagej(request, imagej, contents);
  if (shaped) described = arrange_shaped(*shaped, contents.pages.front());
  if (described) add_implied_pages(request, contents, described->shape.volume(), false);
  if (!described) described = arrange_ome(request, contents);
  if (!described && (described = arrange_metamorph(request.file(), contents))) {
    add_implied_pages(request, contents, described->shape.volume(), true);
  }
  keep_stored_values(contents, !imagej.is_none(), shaped.has_value(),
                     request.options["palette"] == "indices");
  Arrangement arrangement = described.value_or(Arrangement());
  const Attributes pixel_size = plain_pixel_size(contents);
  if (!arrangement.attributes.has("pixel_size") && !pixel_size.is_none()) {
    arrangement.attributes.set("pixel_size", pixel_size);
  }
  if (imagej["plenor"].is_text()) arrangement.stamp = formats::from_json(imagej["plenor"].text());
  if (json.has("plenor")) arrangement.stamp = json["plenor"];

  const bool names_pages = !request.item.empty() && arrangement.pages.empty();
  if (names_pages) {
    arrangement.pages = parse_ranges(request.item, static_cast<Index>(contents.pages.size()));
    arrangement.shape = {};
    arrangement.axes.clear();
    arrangement.attributes.erase("coordinates");
  }
  Series series = collect(request, contents, arrangement);
  series.calibration = imagej_calibration(imagej, series.pages.front());
  if (!names_pages) {
    const Attributes& stamp = arrangement.stamp;
    if (series.pages.front().palette.empty()) {
      restore_ones(series.spec, stamp.is_none() ? shaped : shaped_spec(stamp));
    }
    series.stamped = formats::apply_stamp(request, stamp, series.spec);
  }
  formats::turn_upright(series.spec, series.pages.front().orientation);
  return series;
}

}  // namespace plenor::tiff
