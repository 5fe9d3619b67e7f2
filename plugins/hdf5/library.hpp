// The HDF5 library behind a lock, with owned handles and errors as exceptions.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "plenor/plugin/format.hpp"

namespace plenor::hdf5 {

/// Once, when the plugin is loaded.
void start_library();
/// Whether a filter can be decoded. h5py's LZF is added if nobody else has.
bool has_filter(H5Z_filter_t filter);
bool has_signature(std::string_view head);

/// Held around every call, since many builds of the library are not thread-safe. It may nest.
/// A fork waits for it, so nothing that waits for another thread, such as a warning, may hold it.
class Lock {
 public:
  Lock();

 private:
  std::unique_lock<std::recursive_mutex> held_;
};

/// Throws Error with the deepest cause on the library's error stack.
[[noreturn]] void fail_in_library();

template <class Result>
Result check(Result result) {
  if (result < 0) fail_in_library();
  return result;
}

/// Any kind of identifier. Making one from a failed call throws Error.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    const Lock lock;
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  /// Unlike the destructor, it reports a failure to write what was pending.
  void close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Settings that work on file systems without locks.
Handle file_access();
/// For reading. Fails if another program has the file open for writing.
Handle open_finished(const std::string& path);
/// Also opens a file that is being written for readers to follow (SWMR), and then says so in
/// `mode`.
Handle open_for_reading(const std::string& path, unsigned& mode);
/// Settings for making a file or a dataset without time stamps, so that equal results give equal
/// files.
Handle undated(hid_t kind);
hid_t native_type(DType dtype);
Handle make_space(const Shape& shape);
Shape shape_of(hid_t space);
/// The dataset's space with `region` selected.
Handle select(hid_t dataset, const Region& region);

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request);
std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec);

}  // namespace plenor::hdf5
