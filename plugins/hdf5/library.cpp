#include "library.hpp"

#ifdef PLENOR_WITH_LZF
extern "C" {
#include <lzf.h>
}
#endif

#include <cerrno>

namespace plenor::hdf5 {
namespace {

#ifdef PLENOR_WITH_LZF
/// h5py's filter, for reading. Its third setting, where present, is the size of a chunk.
std::size_t decode_lzf(unsigned flags, std::size_t setting_count, const unsigned* settings,
                       std::size_t bytes, std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  std::size_t room = setting_count > 2 && settings[2] > 0 ? settings[2] : *capacity + 1;
  for (; room <= UINT32_MAX; room *= 2) {
    void* decoded = H5allocate_memory(room, false);
    if (decoded == nullptr) return 0;
    const unsigned size = lzf_decompress(*buffer, bytes, decoded, room);
    const bool needs_more_room = size == 0 && errno == E2BIG;
    H5free_memory(size > 0 ? std::exchange(*buffer, decoded) : decoded);
    if (size > 0) *capacity = room;
    if (!needs_more_room) return size;
  }
  return 0;
}
#endif

std::recursive_mutex& start_library() {
  // Its clean-up at exit crashes on a file that could not be closed, as on a full disk.
  H5dont_atexit();
#ifdef PLENOR_WITH_LZF
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, decode_lzf};
  H5Zregister(&lzf);
#endif
  return *new std::recursive_mutex;
}

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex& mutex = start_library();
  return mutex;
}

std::vector<hsize_t> sizes(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace

// Error printing is a setting of each thread.
Lock::Lock() : held_(library_mutex()) { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

void fail_in_library() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* kept) -> herr_t {
    if (depth == 0) *static_cast<std::string*>(kept) = abi::text(error->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  if (cause.find("truncated file") != std::string::npos) fail("the file is cut off (", cause, ")");
  // A failed system call comes with a long report, in which this is the part for users.
  if (const std::size_t at = cause.find("error message = '"); at != std::string::npos) {
    fail(split(std::string_view(cause).substr(at), "'")[1]);
  }
  fail("the HDF5 data is corrupt or not supported: ", cause);
}

Handle file_access() {
  Handle access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERSION_GE(1, 10, 7))
  check(H5Pset_file_locking(access, false, true));
#endif
  return access;
}

Handle undated(hid_t kind) {
  Handle creation = H5Pcreate(kind);
  check(H5Pset_obj_track_times(creation, false));
  return creation;
}

hid_t native_type(DType dtype) {
  const std::array types{H5T_NATIVE_UINT8, H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,  H5T_NATIVE_UINT16,
                         H5T_NATIVE_INT16, H5T_NATIVE_UINT32, H5T_NATIVE_INT32, H5T_NATIVE_UINT64,
                         H5T_NATIVE_INT64, H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
  return types.at(static_cast<std::size_t>(dtype));
}

Handle make_space(const Shape& shape) {
  if (shape.rank() == 0) return H5Screate(H5S_SCALAR);
  return H5Screate_simple(shape.rank(), sizes(shape).data(), nullptr);
}

Shape shape_of(hid_t space) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  if (rank > Shape::max_rank) fail("it has more than the limit of 16 axes");
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(static_cast<Index>(extents.at(axis)));
  return shape;
}

Handle select(hid_t dataset, const Region& region) {
  Handle space = H5Dget_space(dataset);
  if (region.rank() > 0) {
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, sizes(region.start).data(), nullptr,
                              sizes(region.size).data(), nullptr));
  }
  return space;
}

}  // namespace plenor::hdf5
