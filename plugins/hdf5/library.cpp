#include "library.hpp"

#ifdef PLENOR_WITH_LZF
extern "C" {
#include <lzf.h>
}
#endif

#ifndef _WIN32
#include <pthread.h>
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

std::recursive_mutex& library_mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

std::string deepest_cause() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* kept) -> herr_t {
    if (depth == 0) *static_cast<std::string*>(kept) = abi::text(error->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return cause;
}

/// Whether the last call failed on the mark that a writer keeps in a file of HDF5 1.10's format.
bool met_writers_mark() {
  return deepest_cause().find("already open for write") != std::string::npos;
}

[[noreturn]] void fail_as_unfinished() {
  fail(
      "another program has it open for writing, so its values may not all be there; close it "
      "there first. If that program has crashed, `h5clear -s` removes its mark");
}

/// A writer locks its file. Any other failure to lock means that the file system cannot.
hid_t open_unless_locked(const std::string& path, hid_t unlocked) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file >= 0) return file;
  if (deepest_cause().find(concat("lock file, errno = ", EAGAIN, ',')) != std::string::npos) {
    fail_as_unfinished();
  }
  return H5Fopen(path.c_str(), H5F_ACC_RDONLY, unlocked);
}

std::vector<hsize_t> sizes(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace

void start_library() {
  // Its clean-up at exit crashes on a file that could not be closed, as on a full disk.
  H5dont_atexit();
  library_mutex();
#ifndef _WIN32
  // A child has none of the other threads, so none of them may be inside the library. Nor does it
  // own what its parent locked.
  pthread_atfork([] { library_mutex().lock(); }, [] { library_mutex().unlock(); },
                 [] { new (&library_mutex()) std::recursive_mutex; });
#endif
}

bool has_filter(H5Z_filter_t filter) {
  if (H5Zfilter_avail(filter) > 0) return true;
#ifdef PLENOR_WITH_LZF
  // The library may be shared with h5py, whose own filter can also write.
  const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, decode_lzf};
  if (filter == lzf.id) return H5Zregister(&lzf) >= 0;
#endif
  return false;
}

/// It is at the start, or after a user block of a power of two (MATLAB's is 512 bytes).
bool has_signature(std::string_view head) {
  for (std::size_t at = 0; at < head.size(); at = std::max<std::size_t>(512, 2 * at)) {
    if (head.substr(at, 8) == "\x89HDF\r\n\x1A\n") return true;
  }
  return false;
}

// Error printing is a setting of each thread.
Lock::Lock() : held_(library_mutex()) { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

void fail_in_library() {
  const std::string cause = deepest_cause();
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

Handle open_finished(const std::string& path) {
  const Handle access = file_access();
  const hid_t file = open_unless_locked(path, access);
  if (file < 0 && met_writers_mark()) fail_as_unfinished();
  return file;
}

Handle open_for_reading(const std::string& path, unsigned& mode) {
  const Handle access = file_access();
  mode = H5F_ACC_RDONLY;
  hid_t file = open_unless_locked(path, access);
  if (file >= 0 || !met_writers_mark()) return file;
  mode |= H5F_ACC_SWMR_READ;
  file = H5Fopen(path.c_str(), mode, access);
  if (file < 0) fail_as_unfinished();
  return file;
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
