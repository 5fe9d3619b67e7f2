#include <hdf5_hl.h>

#include "common/dense.hpp"
#include "common/row_stream.hpp"
#include "metadata.hpp"

namespace plenor::hdf5 {
namespace {

/// The type that holds every value of an HDF5 type, if it is a number. Booleans are enums.
std::optional<DType> dtype_for(hid_t type) {
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (size > 8) return std::nullopt;
  if (kind == H5T_FLOAT) return size <= 4 ? DType::float32 : DType::float64;
  if (kind == H5T_ENUM) {
    if (size == 1 && H5Tget_nmembers(type) == 2) return DType::uint8;
    return dtype_for(Handle(H5Tget_super(type)));
  }
  if (kind != H5T_INTEGER) return std::nullopt;
  const int bits = size <= 2 ? static_cast<int>(size) * 8 : (size <= 4 ? 32 : 64);
  return parse_dtype(concat(H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int", bits));
}

struct Candidate {
  std::string path;
  Spec spec;
};

/// The numeric datasets below a group: the images, or if there are none, the rest.
std::vector<Candidate> find_datasets(hid_t file, const std::string& group) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* kept) -> herr_t {
    if (link->type != H5L_TYPE_SOFT) static_cast<decltype(names)*>(kept)->emplace_back(name);
    return 0;
  };
  check(H5Lvisit_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, collect, &names,
                         H5P_DEFAULT));
  std::vector<Candidate> images;
  std::vector<Candidate> others;
  for (const std::string& name : names) {
    const std::string path = concat(group, group.back() == '/' ? "" : "/", name);
    const hid_t opened = H5Dopen2(file, path.c_str(), H5P_DEFAULT);
    if (opened < 0) continue;
    const Handle dataset = opened;
    const std::optional<DType> dtype = dtype_for(Handle(H5Dget_type(dataset)));
    if (!dtype || H5DSis_scale(dataset) > 0 || is_companion(dataset)) continue;
    Spec spec;
    spec.dtype = *dtype;
    spec.shape = shape_of(Handle(H5Dget_space(dataset)));
    (spec.shape.rank() >= 2 ? images : others).push_back({path, spec});
  }
  return images.empty() ? others : images;
}

std::string list_choices(const plugin::FileRequest& request, const std::vector<Candidate>& found) {
  constexpr std::size_t most = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(found.size(), most); ++i) {
    text += concat("\n  ", request.name, ':', found[i].path, "  (", found[i].spec.dtype, ", ",
                   found[i].spec.shape, ')');
  }
  return found.size() > most ? concat(text, "\n  and ", found.size() - most, " more") : text;
}

std::string choose_dataset(const plugin::FileRequest& request, hid_t file) {
  std::string path = formats::starts_with(request.item, "/") ? request.item : "/" + request.item;
  const hid_t opened = H5Oopen(file, path.c_str(), H5P_DEFAULT);
  if (opened < 0 && request.item.empty()) fail_in_library();
  if (opened < 0) {
    fail("it has no dataset ", path,
         "; choose one of:", list_choices(request, find_datasets(file, "/")));
  }
  if (H5Iget_type(Handle(opened)) == H5I_DATASET) return path;
  const std::vector<Candidate> found = find_datasets(file, path);
  if (found.empty()) fail("it holds no dataset of numbers in ", path);
  if (found.size() > 1)
    fail("it holds several datasets; choose one:", list_choices(request, found));
  return found.front().path;
}

std::string file_name(hid_t object) {
  std::string name(check(H5Fget_name(object, nullptr, 0)) + 1, '\0');
  check(H5Fget_name(object, name.data(), name.size()));
  return name;
}

void require_filters(hid_t creation) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 128> name{};
    std::size_t no_settings = 0;
    const H5Z_filter_t filter = check(H5Pget_filter2(creation, i, nullptr, &no_settings, nullptr,
                                                     name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    fail("it is compressed with the HDF5 filter ", filter, " (", split(name.data(), ";").front(),
         "), which is not installed; get it from Debian's hdf5-filter-plugin packages or PyPI's "
         "hdf5plugin, and set HDF5_PLUGIN_PATH to the folder that holds it");
  }
}

/// Whole chunks, so that each is decoded once, and enough of them to be worth a call.
Shape block_of_chunks(const plugin::FileRequest& request, hid_t creation, const Spec& spec) {
  std::array<hsize_t, Shape::max_rank> chunk{};
  check(H5Pget_chunk(creation, Shape::max_rank, chunk.data()));
  Shape block = spec.shape;
  for (int axis = 0; axis < block.rank(); ++axis) {
    block[axis] = std::max<Index>(1, std::min(block[axis], static_cast<Index>(chunk.at(axis))));
  }
  const std::uint64_t chunk_bytes = byte_size(spec.dtype, block);
  if (H5Pget_nfilters(creation) == 0 && chunk_bytes > request.memory / 4) return {};
  formats::require_memory(request, chunk_bytes, "each of its compressed chunks");
  for (int axis = block.rank() - 1; axis >= 0; --axis) {
    const auto times = static_cast<Index>((1U << 20U) / byte_size(spec.dtype, block));
    if (times > 1)
      block[axis] = std::max<Index>(1, std::min(spec.shape[axis], block[axis] * times));
  }
  return block;
}

/// Data that needs the library: chunked, compact, virtual, or of a type to convert. The file is
/// open only during a read.
class LibraryReader : public plugin::Reader {
 public:
  LibraryReader(plugin::FileRequest request, std::string path, Spec described, const Shape& chunks)
      : request_(std::move(request)), path_(std::move(path)) {
    spec = std::move(described);
    block = chunks;
  }

  void read(const Region& region, void* data) override {
    if (region.empty()) return;
    const Lock lock;

    const Handle file = H5Fopen(request_.path.c_str(), H5F_ACC_RDONLY, file_access());
    const Handle dataset = H5Dopen2(file, path_.c_str(), H5P_DEFAULT);
    check(H5Dread(dataset, native_type(spec.dtype), make_space(region.size),
                  select(dataset, region), H5P_DEFAULT, data));
  }

 private:
  plugin::FileRequest request_;
  std::string path_;
};

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  if (request.file().size() == 0) fail("the file is empty");
  const Lock lock;
  const Handle file = H5Fopen(request.path.c_str(), H5F_ACC_RDONLY, file_access());
  const std::string path = choose_dataset(request, file);
  const Handle dataset = H5Dopen2(file, path.c_str(), H5P_DEFAULT);
  const Handle type = H5Dget_type(dataset);
  const Handle space = H5Dget_space(dataset);
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype || H5Sget_simple_extent_type(space) == H5S_NULL) {
    fail("the dataset ", path, " does not hold booleans, integers, or reals of up to 64 bits");
  }
  Spec spec = Spec::array(*dtype, shape_of(space));
  read_metadata(request, dataset, spec);

  const Handle creation = H5Dget_create_plist(dataset);
  require_filters(creation);
  const bool behind_a_link = file_name(dataset) != file_name(file);
  const haddr_t offset = H5Dget_offset(dataset);
  if (offset != HADDR_UNDEF && !behind_a_link && H5Dget_storage_size(dataset) == spec.bytes() &&
      H5Tequal(type, native_type(*dtype)) > 0) {
    // Contiguous data needs no library, and so no lock.
    return std::make_unique<formats::DenseReader>(request, spec, offset);
  }
  const bool chunked = H5Pget_layout(creation) == H5D_CHUNKED;
  return std::make_unique<LibraryReader>(
      request, path, spec, chunked ? block_of_chunks(request, creation, spec) : Shape());
}

}  // namespace plenor::hdf5
