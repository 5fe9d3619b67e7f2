// Finding the datasets of a file, and whether their values are all there. The caller holds a Lock.
#pragma once

#include "library.hpp"

namespace plenor::hdf5 {

/// The type that holds every value of an HDF5 type, if it is a number or a boolean.
std::optional<DType> dtype_for(hid_t type);
/// h5py's, which is an enum, or PyTables', which is a bit field.
bool is_boolean(hid_t type);

struct Link {
  std::string path;
  H5L_type_t type;
};
/// Every link below a group.
std::vector<Link> links_below(hid_t file, const std::string& group);

/// The path of the dataset that the request names, or of the only image. Fails, listing the
/// choices.
std::string choose_dataset(const plugin::FileRequest& request, hid_t file);

std::string file_name(hid_t object);
std::string object_name(hid_t object);

/// Fails, naming it, if one of a dataset's filters is missing.
void require_filters(hid_t creation);
/// The library reads zeros in place of a virtual dataset's missing sources. This fails instead.
void require_sources(hid_t dataset, int depth = 0);

}  // namespace plenor::hdf5
