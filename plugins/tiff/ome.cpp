#include "ome.hpp"

#include <filesystem>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "common/dense.hpp"
#include "common/stamp.hpp"
#include "plenor/abi/text_file.hpp"

namespace plenor::tiff {
namespace {

namespace fs = std::filesystem;
using Node = pugi::xml_node;

/// Whatever their namespace prefix.
std::vector<Node> children(const Node& parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node& child : parent.children()) {
    if (split(child.name(), ":").back() == name) found.push_back(child);
  }
  return found;
}

Node child(const Node& parent, std::string_view name) {
  const std::vector<Node> found = children(parent, name);
  return found.empty() ? Node() : found.front();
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

std::optional<double> seconds_of(const Node& node, const std::string& name) {
  const auto time = parse_number<double>(node.attribute(name.c_str()).value());
  return time ? in_seconds(*time, node.attribute((name + "Unit").c_str()).as_string("s")) : time;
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
    if (const auto length = convert_length(*size, own, unit))
      pixel_size.set(lower_case(axis), *length);
  }
  Attributes attributes;
  if (!unit.empty()) attributes.set("pixel_size", pixel_size.set("unit", unit));
  const std::optional<double> interval = seconds_of(pixels, "TimeIncrement");
  if (interval && *interval > 0) attributes.set("frame_interval", *interval);
  return attributes;
}

/// Adds the channels' names, and the time of each time point.
void describe_axes(const Node& pixels, const Spec& planes, Attributes& attributes) {
  std::vector<std::string> names;
  for (const Node& channel : children(pixels, "Channel")) {
    names.emplace_back(channel.attribute("Name").value());
  }
  if (std::count(names.begin(), names.end(), "") < Index(names.size())) {
    names.resize(planes.extent('C'));
    attributes.set("channel_names", names);
  }
  std::map<Index, double> first_times;
  for (const Node& plane : children(pixels, "Plane")) {
    const std::optional<double> time = seconds_of(plane, "DeltaT");
    const Index t = integer(plane, "TheT", 0);
    if (!time || t >= planes.extent('T')) continue;
    double& first = first_times.emplace(t, *time).first->second;
    first = std::min(first, *time);
  }
  if (first_times.size() < 2 || Index(first_times.size()) != planes.extent('T')) return;
  std::vector<double> times;
  for (const auto& [t, time] : first_times) times.push_back(time);
  attributes.set("coordinates", Attributes::group({{"t", times}}));
  if (!attributes.has("frame_interval") && times.back() > times.front()) {
    attributes.set("frame_interval", (times.back() - times.front()) / double(times.size() - 1));
  }
}

/// The XML of a file, or of the file that it refers to, and the files that hold the planes.
class FileSet {
 public:
  FileSet(const plugin::FileRequest& request, Contents& contents)
      : request_(request),
        contents_(contents),
        own_name_(fs::u8path(request.path).filename().u8string()) {
    starts_[own_name_] = {0, static_cast<Index>(contents.pages.size())};
    parse(contents.description);
    const std::string own_uuid = root().attribute("UUID").value();
    describing_ =
        child(root(), "BinaryOnly").attribute("MetadataFile").as_string(own_name_.c_str());
    if (describing_ != own_name_) {
      const plugin::File file = open(describing_);
      parse(has_signature(formats::read_head(file, 4)) ? scan(file).description
                                                       : read_text_file(path_of(describing_)));
    }
    // A file that was renamed is known by its UUID, or as the only one.
    std::set<std::string> names;
    for (const Node& image : children(root(), "Image")) {
      for (const Node& data : children(child(image, "Pixels"), "TiffData")) {
        const Node uuid = child(data, "UUID");
        names.insert(name_in(data));
        if (!own_uuid.empty() && trim(uuid.child_value()) == own_uuid) old_name_ = name_in(data);
      }
    }
    if (names.size() == 1) old_name_ = *names.begin();
    if (names.count(own_name_) > 0) old_name_ = own_name_;
  }

  Node root() const { return document_.document_element(); }
  bool is_own(const Node& data) const { return name_in(data) == old_name_; }

  /// The place among all pages of a file's first, and its number of pages.
  std::pair<Index, Index> pages_of(const Node& data) {
    const std::string name = is_own(data) ? own_name_ : name_in(data);
    used_.insert(name);
    if (starts_.count(name) > 0) return starts_[name];
    const plugin::File file = open(name);
    std::vector<Page> pages = about(name, [&] { return scan(file).pages; });
    contents_.other_files.push_back(path_of(name));
    starts_[name] = {contents_.pages.size(), pages.size()};
    require_page_count(static_cast<Index>(contents_.pages.size() + pages.size()));
    for (Page& page : pages) {
      page.file = contents_.other_files.size();
      contents_.pages.push_back(std::move(page));
    }
    return starts_[name];
  }
  std::size_t files_used() const { return used_.size(); }

  std::string way_out() const {
    const Index count = starts_.at(own_name_).second;
    return concat("; ", request_.name, ":0", count > 1 ? concat('-', count - 1) : "",
                  " reads this file's own pages as a stack");
  }

 private:
  void parse(const std::string& text) {
    const pugi::xml_parse_result parsed = document_.load_string(text.c_str());
    if (!parsed) fail("its OME-XML is corrupt (", parsed.description(), ')', way_out());
  }

  std::string name_in(const Node& data) const {
    const std::string name = child(data, "UUID").attribute("FileName").value();
    return name.empty() ? describing_ : name;
  }

  /// The files of a set lie in one folder.
  std::string path_of(const std::string& name) const {
    const fs::path file = fs::u8path(name.substr(name.find_last_of("/\\") + 1));
    return (fs::u8path(request_.path).parent_path() / file).u8string();
  }

  plugin::File open(const std::string& name) const {
    std::error_code ignored;
    if (!fs::is_regular_file(fs::u8path(path_of(name)), ignored)) {
      fail("it is one of a set of OME-TIFF files, and ", name, " is not beside it", way_out());
    }
    return about(
        name, [&] { return plugin::File(request_.host, path_of(name), plugin::File::Mode::read); });
  }

  const plugin::FileRequest& request_;
  Contents& contents_;
  pugi::xml_document document_;
  std::string own_name_;
  std::string old_name_;  ///< by which the XML knows this file
  std::string describing_;
  std::map<std::string, std::pair<Index, Index>> starts_;
  std::set<std::string> used_;
};

/// The pixels of the image that the request names, or of the only one with planes in this file.
Node choose_image(const plugin::FileRequest& request, const FileSet& files,
                  const std::vector<Node>& images) {
  std::string choices;
  std::vector<Node> here;
  for (std::size_t number = 0; number < images.size(); ++number) {
    const Node pixels = child(images[number], "Pixels");
    const std::string name = concat("image", number);
    if (request.item == name) return pixels;
    const std::vector<Node> entries = children(pixels, "TiffData");
    if (images.size() == 1 || entries.empty() ||
        std::any_of(entries.begin(), entries.end(),
                    [&](const Node& data) { return files.is_own(data); })) {
      here.push_back(pixels);
    }
    if (choices.size() > 4000) continue;
    choices +=
        concat("\n  ", request.name, ':', name, "  (", images[number].attribute("Name").value(),
               ", ", integer(pixels, "SizeY", 0), " x ", integer(pixels, "SizeX", 0), ')');
  }
  if (here.size() == 1 && request.item.empty()) return here.front();
  fail("it holds several OME images; choose one:", choices);
}

/// The page of each plane, or -1. `planes` has T, Z and C in the file's order.
std::vector<Index> map_planes(const Node& pixels, const Spec& planes, FileSet& files) {
  const Index count = planes.shape.volume();
  require_page_count(count);
  std::vector<Index> pages(count, -1);
  std::vector<Node> entries = children(pixels, "TiffData");
  if (entries.empty()) entries.emplace_back();
  for (const Node& data : entries) {
    Index first = 0;
    for (int axis = 0; axis < 3; ++axis) {
      first = first * planes.shape[axis] + integer(data, concat("First", planes.axes[axis]), 0);
    }
    const Index page = integer(data, "IFD", 0);
    const Index run =
        integer(data, "PlaneCount", integer(data, "NumPlanes", data.attribute("IFD") ? 1 : count));
    if (run == 0) continue;
    const auto [start, available] = files.pages_of(data);
    for (Index i = 0; i < run && first + i < count && page + i < available; ++i) {
      pages[first + i] = start + page + i;
    }
  }
  return pages;
}

/// Cuts a run that stopped early down to its whole entries along one axis, by preference T. False
/// if planes are missing in any other way.
bool cut_to_taken(const plugin::FileRequest& request, Spec& planes, std::vector<Index>& pages) {
  const auto count = static_cast<Index>(pages.size());
  const Index taken = count - std::count(pages.begin(), pages.end(), -1);
  if (taken == count) return true;
  for (const int axis : {planes.axis('T'), 0, 1, 2}) {
    const auto entry = [&, stride = planes.shape.strides()[axis]](Index plane) {
      return plane / stride % planes.shape[axis];
    };
    Index whole = planes.shape[axis];
    Index last = 0;
    for (Index plane = 0; plane < count; ++plane) {
      if (pages[plane] < 0) whole = std::min(whole, entry(plane));
      if (pages[plane] >= 0) last = std::max(last, entry(plane));
    }
    if (last > whole || (whole == 0 && planes.shape[axis] == 1) || taken == 0) continue;
    std::vector<Index> kept;
    for (Index plane = 0; plane < count; ++plane) {
      if (entry(plane) < std::max<Index>(whole, 1)) kept.push_back(pages[plane]);
    }
    if (whole > 0) {
      request.warn(concat("the run stopped after ", whole, " of the ", planes.shape[axis],
                          " entries planned along ", planes.axes[axis],
                          last == whole ? "; the planes of the unfinished one are left out" : ""));
    }
    planes.shape[axis] = std::max<Index>(whole, 1);
    pages = std::move(kept);
    return cut_to_taken(request, planes, pages);
  }
  return false;
}

Attributes find_stamp(const Node& root) {
  for (const Node& note : children(child(root, "StructuredAnnotations"), "CommentAnnotation")) {
    if (note.attribute("Namespace").value() == std::string_view(stamp_namespace)) {
      return formats::from_json(child(note, "Value").child_value());
    }
  }
  return {};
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

std::optional<Arrangement> arrange_ome(const plugin::FileRequest& request, Contents& contents) {
  const std::string& description = contents.description;
  if (description.find("openmicroscopy.org") == std::string::npos || trim(description)[0] != '<')
    return {};
  if (!request.item.empty() && !formats::starts_with(request.item, "image")) {
    // Pages that are named by number keep the pixel size, if there is no doubt whose it is.
    pugi::xml_document document;
    document.load_string(description.c_str());
    const std::vector<Node> images = children(document.document_element(), "Image");
    if (images.size() != 1) return {};
    return Arrangement{{}, {}, {}, calibration(child(images.front(), "Pixels"))};
  }
  FileSet files(request, contents);
  const std::vector<Node> images = children(files.root(), "Image");
  if (images.empty()) return {};
  const Node pixels = choose_image(request, files, images);
  Spec planes = planes_of(pixels);
  Arrangement arrangement{{}, {}, map_planes(pixels, planes, files), calibration(pixels)};
  if (!cut_to_taken(request, planes, arrangement.pages)) {
    fail("some of the planes that its OME-XML tells of are missing", files.way_out());
  }
  describe_axes(pixels, planes, arrangement.attributes);
  if (files.files_used() > 1) arrangement.attributes.set("file_set", files.files_used());
  // Programs that edit an OME file keep its annotations, and name themselves.
  if (images.size() == 1 &&
      files.root().attribute("Creator").value() == std::string_view("plenor")) {
    arrangement.stamp = find_stamp(files.root());
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (planes.shape[axis] == 1) continue;
    arrangement.shape.push_back(planes.shape[axis]);
    arrangement.axes += planes.axes[axis];
  }
  return arrangement;
}

}  // namespace plenor::tiff
