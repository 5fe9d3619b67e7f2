#include "datasets.hpp"

#include <hdf5_hl.h>

#include <filesystem>

#include "common/bytes.hpp"
#include "metadata.hpp"

namespace plenor::hdf5 {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  std::string path;
  Spec spec;
  std::string lost_file{};  ///< if it is a link into a file that is not there
};

/// The file that an external link leads to, or "".
std::string linked_file(hid_t file, const std::string& path) {
  H5L_info_t link{};
  if (H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_EXTERNAL)
    return "";
  std::string value(link.u.val_size, '\0');
  const char* name = nullptr;
  check(H5Lget_val(file, path.c_str(), value.data(), value.size(), H5P_DEFAULT));
  check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &name, nullptr));
  return name;
}

/// The text that one of the library's functions gives when it is asked for its length first.
template <class Get>
std::string text_from(const Get& get) {
  std::string text(check(get(nullptr, 0)) + 1, '\0');
  check(get(text.data(), text.size()));
  text.pop_back();
  return text;
}

/// Where the library looks for a source file, in its order; "" if it is not there.
std::string find_source(const std::string& name, const std::string& virtual_file) {
  if (name == ".") return virtual_file;
  const fs::path given = fs::u8path(name);
  const fs::path relative = given.is_absolute() ? given.filename() : given;
  const fs::path beside = fs::u8path(virtual_file).parent_path();
  std::vector<fs::path> places;
  if (given.is_absolute()) places.push_back(given);
  const std::string prefixes = abi::text(std::getenv("HDF5_VDS_PREFIX"));
  for (const std::string_view prefix : split(prefixes, ":")) {
    constexpr std::string_view origin = "${ORIGIN}";
    if (formats::starts_with(prefix, origin)) {
      places.push_back(fs::path(beside).concat(prefix.substr(origin.size())) / relative);
    } else if (!prefix.empty()) {
      places.push_back(fs::u8path(prefix) / relative);
    }
  }
  std::error_code ignored;
  places.insert(places.end(),
                {beside / relative, relative,
                 fs::canonical(fs::u8path(virtual_file), ignored).parent_path() / relative});
  for (const fs::path& place : places) {
    if (fs::is_regular_file(place, ignored)) return place.u8string();
  }
  return "";
}

/// Whether a source is as large as its mapping says.
bool is_filled(hid_t creation, std::size_t mapping, hid_t source) {
  const Shape shape = shape_of(Handle(H5Dget_space(source)));
  const Handle taken = H5Pget_virtual_srcspace(creation, mapping);
  if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
    return H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(creation, mapping))) <=
           shape.volume();
  }
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  if (H5Sget_select_bounds(taken, first.data(), last.data()) < 0) return true;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (last.at(axis) != H5S_UNLIMITED && last.at(axis) >= hsize_t(shape[axis])) return false;
  }
  return true;
}

/// The numeric datasets below a group: the images, or if there are none, the rest.
std::vector<Candidate> find_datasets(hid_t file, const std::string& group) {
  std::vector<Candidate> images;
  std::vector<Candidate> others;
  for (const auto& [path, type] : links_below(file, group)) {
    // MATLAB keeps the contents of its cells in /#refs#.
    if (type == H5L_TYPE_SOFT || formats::starts_with(path, "/#")) continue;
    const hid_t opened = H5Oopen(file, path.c_str(), H5P_DEFAULT);
    if (opened < 0 && type == H5L_TYPE_EXTERNAL)
      images.push_back({path, {}, linked_file(file, path)});
    if (opened < 0) continue;
    const Handle dataset = opened;
    if (H5Iget_type(dataset) != H5I_DATASET) continue;
    const std::optional<DType> dtype = dtype_for(Handle(H5Dget_type(dataset)));
    if (!dtype || H5DSis_scale(dataset) > 0 || is_companion(dataset)) continue;
    Spec spec;
    spec.dtype = *dtype;
    spec.shape = shape_of(Handle(H5Dget_space(dataset)));
    // MATLAB's numbers, vectors and texts all have two axes.
    const std::string matlab = matlab_class(dataset);
    const bool is_image =
        spec.shape.rank() >= 2 &&
        (matlab.empty() ||
         (matlab != "char" &&
          spec.shape.volume() > *std::max_element(spec.shape.begin(), spec.shape.end())));
    (is_image ? images : others).push_back({path, spec});
  }
  return images.empty() ? others : images;
}

std::string list_choices(const plugin::FileRequest& request, const std::vector<Candidate>& found) {
  constexpr std::size_t most = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(found.size(), most); ++i) {
    text +=
        concat("\n  ", request.name, ':', found[i].path, "  (",
               found[i].lost_file.empty() ? concat(found[i].spec.dtype, ", ", found[i].spec.shape)
                                          : "not found in " + found[i].lost_file,
               ')');
  }
  return found.size() > most ? concat(text, "\n  and ", found.size() - most, " more") : text;
}

}  // namespace

bool is_boolean(hid_t type) {
  if (H5Tget_size(type) != 1) return false;
  if (H5Tget_class(type) != H5T_ENUM) return H5Tget_class(type) == H5T_BITFIELD;
  return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0;
}

std::optional<DType> dtype_for(hid_t type) {
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (size > 8) return std::nullopt;
  if (is_boolean(type)) return DType::uint8;
  if (kind == H5T_FLOAT) return size <= 4 ? DType::float32 : DType::float64;
  if (kind == H5T_ENUM) return dtype_for(Handle(H5Tget_super(type)));
  if (kind != H5T_INTEGER) return std::nullopt;
  const int bits = size <= 2 ? static_cast<int>(size) * 8 : (size <= 4 ? 32 : 64);
  return parse_dtype(concat(H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int", bits));
}

std::vector<Link> links_below(hid_t file, const std::string& group) {
  std::vector<Link> links;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* kept) -> herr_t {
    static_cast<std::vector<Link>*>(kept)->push_back({name, link->type});
    return 0;
  };
  check(H5Lvisit_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, collect, &links,
                         H5P_DEFAULT));
  for (Link& link : links) link.path = concat(group, group.back() == '/' ? "" : "/", link.path);
  return links;
}

std::string choose_dataset(const plugin::FileRequest& request, hid_t file) {
  std::string path;
  for (const std::string_view part : split(request.item, "/")) {
    if (!part.empty() && part != ".") path += concat('/', part);
  }
  if (path.empty()) path = "/";
  const hid_t opened = H5Oopen(file, path.c_str(), H5P_DEFAULT);
  if (opened < 0 && request.item.empty()) fail_in_library();
  const auto require_linked = [&](const std::string& name, const std::string& lost) {
    if (!lost.empty()) fail(name, " is a link into ", lost, ", which is not there or lacks it");
  };
  if (opened < 0) {
    require_linked(path, linked_file(file, path));
    fail("it has no dataset ", path,
         "; choose one of:", list_choices(request, find_datasets(file, "/")));
  }
  if (H5Iget_type(Handle(opened)) == H5I_DATASET) return path;
  const std::vector<Candidate> found = find_datasets(file, path);
  if (found.empty()) fail("it holds no dataset of numbers in ", path);
  if (found.size() > 1)
    fail("it holds several datasets; choose one:", list_choices(request, found));
  require_linked(found.front().path, found.front().lost_file);
  return found.front().path;
}

std::string file_name(hid_t object) {
  return text_from([&](char* text, std::size_t size) { return H5Fget_name(object, text, size); });
}

std::string object_name(hid_t object) {
  return text_from([&](char* text, std::size_t size) { return H5Iget_name(object, text, size); });
}

void require_sources(hid_t dataset, int depth) {
  const Handle creation = H5Dget_create_plist(dataset);
  if (H5Pget_layout(creation) != H5D_VIRTUAL) return;
  if (depth == 8) fail("its virtual datasets refer to each other in a circle");
  std::size_t count = 0;
  check(H5Pget_virtual_count(creation, &count));
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = text_from([&](char* text, std::size_t size) {
      return H5Pget_virtual_filename(creation, i, text, size);
    });
    const std::string path = text_from([&](char* text, std::size_t size) {
      return H5Pget_virtual_dsetname(creation, i, text, size);
    });
    // With a pattern for its sources, the dataset ends at the first that is missing.
    if ((name + path).find('%') != std::string::npos) continue;
    about(concat("the source ", name, ':', path, " of its virtual dataset"), [&] {
      const std::string found = find_source(name, file_name(dataset));
      if (found.empty()) fail("no such file; put it beside this one");
      unsigned mode = 0;
      const Handle file =
          name == "." ? Handle(H5Iget_file_id(dataset)) : open_for_reading(found, mode);
      const hid_t opened = H5Dopen2(file, path.c_str(), H5P_DEFAULT);
      if (opened < 0) fail("no such dataset");
      const Handle source = opened;
      if (!is_filled(creation, i, source)) fail("it is smaller than what is taken from it");
      require_filters(Handle(H5Dget_create_plist(source)));
      require_sources(source, depth + 1);
    });
  }
}

void require_filters(hid_t creation) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 128> name{};
    std::size_t no_settings = 0;
    const H5Z_filter_t filter = check(H5Pget_filter2(creation, i, nullptr, &no_settings, nullptr,
                                                     name.size(), name.data(), nullptr));
    if (has_filter(filter)) continue;
    fail("it is compressed with the HDF5 filter ", filter, " (", split(name.data(), ";").front(),
         "), which is not installed; get it from Debian's hdf5-filter-plugin packages or PyPI's "
         "hdf5plugin, and set HDF5_PLUGIN_PATH to the folder that holds it");
  }
}

}  // namespace plenor::hdf5
