// OME-TIFF: XML in the first description maps each plane of each image to a page.
#include <pugixml.hpp>

#include "common/bytes.hpp"
#include "series.hpp"

namespace plenor::tiff {
namespace {

using Node = pugi::xml_node;

/// Whatever their namespace prefix.
std::vector<Node> children(const Node& parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node& child : parent.children()) {
    if (split(child.name(), ":").back() == name) found.push_back(child);
  }
  return found;
}

Index integer(const Node& node, const std::string& name, Index absent) {
  const pugi::xml_attribute attribute = node.attribute(name.c_str());
  if (!attribute) return absent;
  const Index number = parse_number<Index>(attribute.value()).value_or(-1);
  if (number < 0 || number > INT32_MAX) {
    fail("its OME-XML is corrupt: ", name, " is '", attribute.value(), "'");
  }
  return number;
}

/// In micrometres, or 0 for a unit that is not known.
double length_of(const std::string& unit) {
  constexpr std::array<std::pair<std::string_view, double>, 7> lengths{{{"pm", 1e-6},
                                                                        {"\u00C5", 1e-4},
                                                                        {"nm", 1e-3},
                                                                        {"um", 1},
                                                                        {"mm", 1e3},
                                                                        {"cm", 1e4},
                                                                        {"m", 1e6}}};
  for (const auto& [name, length] : lengths) {
    if (name == unit) return length;
  }
  return 0;
}

Attributes calibration(const Node& pixels) {
  Attributes pixel_size;
  std::string unit;
  for (const char* axis : {"X", "Y", "Z"}) {
    const std::string name = concat("PhysicalSize", axis);
    const auto size = parse_number<double>(pixels.attribute(name.c_str()).value());
    if (!size) continue;
    const std::string own = plain_unit(pixels.attribute((name + "Unit").c_str()).as_string("um"));
    if (unit.empty()) unit = own;
    if (own == unit) {
      pixel_size.set(lower_case(axis), *size);
    } else if (length_of(own) > 0 && length_of(unit) > 0) {
      pixel_size.set(lower_case(axis), *size * length_of(own) / length_of(unit));
    }
  }
  Attributes attributes;
  if (!unit.empty()) attributes.set("pixel_size", pixel_size.set("unit", unit));
  const auto interval = parse_number<double>(pixels.attribute("TimeIncrement").value());
  if (interval && pixels.attribute("TimeIncrementUnit").as_string("s") == std::string_view("s")) {
    attributes.set("frame_interval", *interval);
  }
  return attributes;
}

/// The pixels of the only image, or of the one that the request names.
Node choose_image(const plugin::FileRequest& request, const std::vector<Node>& images) {
  std::string choices;
  for (std::size_t number = 0; number < images.size(); ++number) {
    const std::vector<Node> all = children(images[number], "Pixels");
    const Node pixels = all.empty() ? Node() : all.front();
    const std::string name = concat("image", number);
    if (request.item == name || (images.size() == 1 && request.item.empty())) return pixels;
    choices +=
        concat("\n  ", request.name, ':', name, "  (", images[number].attribute("Name").value(),
               ", ", integer(pixels, "SizeY", 0), " x ", integer(pixels, "SizeX", 0), ')');
  }
  fail("it holds several OME images; choose one:", choices);
}

bool lies_elsewhere(const Node& root, const Node& data) {
  const std::vector<Node> files = children(data, "UUID");
  const pugi::xml_attribute own = root.attribute("UUID");
  return !files.empty() && own && trim(files.front().child_value()) != own.value();
}

/// The page of each plane, or -1. `planes` has T, Z and C in the file's order.
std::vector<Index> map_planes(const std::vector<Node>& entries, const Spec& planes) {
  const Index count = planes.shape.volume();
  std::vector<Index> pages(count, -1);
  for (const Node& data : entries) {
    Index first = 0;
    for (int axis = 0; axis < 3; ++axis) {
      first = first * planes.shape[axis] + integer(data, concat("First", planes.axes[axis]), 0);
    }
    const Index page = integer(data, "IFD", 0);
    const Index run =
        integer(data, "PlaneCount", integer(data, "NumPlanes", data.attribute("IFD") ? 1 : count));
    for (Index i = 0; i < run && first + i < count; ++i) pages[first + i] = page + i;
  }
  return pages;
}

Spec planes_of(const Node& pixels) {
  std::string order = pixels.attribute("DimensionOrder").as_string("XYZCT");
  if (order.size() != 5 || !std::is_permutation(order.begin() + 2, order.end(), "ZCT")) {
    fail("its OME-XML is corrupt: DimensionOrder is '", order, "'");
  }
  order = std::string(order.rbegin(), order.rbegin() + 3);
  const std::vector<Node> channels = children(pixels, "Channel");
  const Index samples = channels.empty() ? 1 : integer(channels.front(), "SamplesPerPixel", 1);
  Shape shape;
  for (const char letter : order) {
    const Index size = integer(pixels, concat("Size", letter), 1);
    shape.push_back(std::max<Index>(1, letter == 'C' && samples > 0 ? size / samples : size));
  }
  return Spec::array(DType::uint8, shape, order);
}

}  // namespace

std::optional<Arrangement> arrange_ome(const plugin::FileRequest& request,
                                       const Contents& contents) {
  if (contents.description.find("openmicroscopy.org") == std::string::npos) return {};
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_string(contents.description.c_str());
  if (!parsed) {
    request.warn(concat("its OME-XML is left out, as it is corrupt: ", parsed.description()));
    return {};
  }
  const Node root = document.document_element();
  const std::vector<Node> images = children(root, "Image");
  if (images.empty()) return {};
  if (!request.item.empty() && !formats::starts_with(request.item, "image")) {
    // Pages that are named by number keep the pixel size, if there is no doubt whose it is.
    const std::vector<Node> pixels = children(images.front(), "Pixels");
    if (images.size() > 1 || pixels.empty()) return {};
    return Arrangement{{}, {}, {}, calibration(pixels.front())};
  }

  const Node pixels = choose_image(request, images);
  const Spec planes = planes_of(pixels);
  Arrangement arrangement{{}, {}, {}, calibration(pixels)};
  const std::vector<Node> entries = children(pixels, "TiffData");
  const auto available = static_cast<Index>(contents.pages.size());
  if (planes.shape.volume() <= available &&
      std::none_of(entries.begin(), entries.end(),
                   [&](const Node& data) { return lies_elsewhere(root, data); })) {
    arrangement.pages = map_planes(entries.empty() ? std::vector<Node>(1) : entries, planes);
  }
  const auto missing = [&](Index page) { return page < 0 || page >= available; };
  if (arrangement.pages.empty() ||
      std::any_of(arrangement.pages.begin(), arrangement.pages.end(), missing)) {
    request.warn(concat("its OME-XML tells of ", planes.shape.volume(),
                        " planes, which are not all in this file; its own ", available,
                        " pages are read as a stack"));
    arrangement.pages.clear();
    return arrangement;
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (planes.shape[axis] == 1) continue;
    arrangement.shape.push_back(planes.shape[axis]);
    arrangement.axes += planes.axes[axis];
  }
  return arrangement;
}

}  // namespace plenor::tiff
