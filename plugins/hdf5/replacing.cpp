#include "replacing.hpp"

#include <hdf5_hl.h>

#include <set>

#include "common/dense.hpp"
#include "datasets.hpp"
#include "metadata.hpp"

namespace plenor::hdf5 {
namespace {

/// The paths of the scales of each axis.
std::vector<std::pair<int, std::string>> scales_of(hid_t dataset) {
  std::vector<std::pair<int, std::string>> scales;
  const int rank = H5Sget_simple_extent_ndims(Handle(H5Dget_space(dataset)));
  for (int axis = 0; axis < rank; ++axis) {
    for (const Handle& scale : open_scales(dataset, axis))
      scales.emplace_back(axis, object_name(scale));
  }
  return scales;
}

/// Whether the dataset is there. Fails if the path cannot lead to one in this file.
bool has_dataset(hid_t file, const std::string& path) {
  for (std::size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string part = path.substr(0, end);
    if (check(H5Lexists(file, part.c_str(), H5P_DEFAULT)) == 0) return false;
    H5L_info_t link{};
    check(H5Lget_info(file, part.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) fail(part, " is a link; name the dataset where it is stored");
    const Handle object = H5Oopen(file, part.c_str(), H5P_DEFAULT);
    if (end < path.size() && H5Iget_type(object) != H5I_GROUP) fail(part, " is not a group");
    if (end == path.size() && (H5Iget_type(object) != H5I_DATASET || H5DSis_scale(object) > 0)) {
      fail(part, " is a group or an axis's scale, which is not replaced; choose another name");
    }
  }
  return true;
}

/// Something that would be lost with the file, or "".
std::string foreign_content(const plugin::FileRequest& request, hid_t file) {
  std::set<std::string> read;
  const Attributes& items = request.options["items_read"];
  for (const std::string& item : items.size() > 0 ? items.texts() : std::vector<std::string>()) {
    plugin::FileRequest reading = request;
    reading.item = item;
    read.insert(choose_dataset(reading, file));
  }
  if (read.size() > 1) read.clear();
  std::set<std::string> scales;
  std::vector<std::string> others;
  std::vector<Link> links = links_below(file, "/");
  links.push_back({"/", H5L_TYPE_HARD});
  for (const Link& link : links) {
    if (link.type != H5L_TYPE_HARD) return "the link " + link.path;
    const Handle object = H5Oopen(file, link.path.c_str(), H5P_DEFAULT);
    if (H5Iget_type(object) == H5I_GROUP) {
      if (!attribute_names(object).empty()) others.push_back("attributes of " + link.path);
    } else if (H5Iget_type(object) == H5I_DATASET &&
               (is_as_written(object) || read.count(link.path) > 0)) {
      for (const auto& [axis, scale] : scales_of(object)) scales.insert(scale);
    } else if (!is_companion(object)) {
      others.push_back(link.path);
    }
  }
  const auto lost = std::find_if(others.begin(), others.end(),
                                 [&](const std::string& path) { return scales.count(path) == 0; });
  return lost == others.end() ? "" : *lost;
}

}  // namespace

void require_replaceable(const plugin::FileRequest& request) {
  const Attributes& existing = request.options["existing_file"];
  if (!existing.is_text()) return;
  const plugin::File old(request.host, existing.text(), plugin::File::Mode::read);
  if (old.size() == 0) return;
  const bool adds = request.options["adds_item"] == true;
  if (!has_signature(formats::read_head(old, 1 << 16))) {
    if (adds) fail("it is not an HDF5 file, so no dataset can be added to it");
    return;
  }
  const Handle file = about("it is left as it is", [&] { return open_finished(existing.text()); });
  if (adds) {
    has_dataset(file, request.item);
  } else if (const std::string lost = foreign_content(request, file); !lost.empty()) {
    fail("it holds ", lost, ", which plenor did not write, so it is not replaced; -o ",
         request.name, ":/", request.item.empty() ? "data" : request.item,
         " adds or replaces one dataset, and keeps the others");
  }
}

void remove_dataset(hid_t file, const std::string& path) {
  if (!has_dataset(file, path)) return;
  std::vector<std::string> paths{path};
  const std::string group = path.substr(0, path.rfind('/') + 1);
  for (const Link& link : links_below(file, group)) {
    if (link.type != H5L_TYPE_HARD || link.path.rfind('/') >= group.size()) continue;
    const Handle object = H5Oopen(file, link.path.c_str(), H5P_DEFAULT);
    if (owner_of(object) == path.substr(group.size())) paths.push_back(link.path);
  }
  for (const std::string& one : paths) {
    const Handle dataset = H5Dopen2(file, one.c_str(), H5P_DEFAULT);
    for (const auto& [axis, scale] : scales_of(dataset)) {
      check(H5DSdetach_scale(dataset, Handle(H5Dopen2(file, scale.c_str(), H5P_DEFAULT)), axis));
    }
  }
  for (const std::string& one : paths) {
    // A scale stays if someone has attached it to another dataset.
    if (one == path || H5Aexists_by_name(file, one.c_str(), "REFERENCE_LIST", H5P_DEFAULT) <= 0) {
      check(H5Ldelete(file, one.c_str(), H5P_DEFAULT));
    }
  }
}

}  // namespace plenor::hdf5
