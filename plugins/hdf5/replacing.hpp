// What an output may take from a file that exists. The caller holds a Lock.
#pragma once

#include "library.hpp"

namespace plenor::hdf5 {

/// Fails if the request's `existing_file` would lose more than what plenor wrote, the array that
/// was read, or the dataset that the request names.
void require_replaceable(const plugin::FileRequest& request);

/// Removes a dataset if it is there, with the scales and arrays that plenor wrote beside it.
void remove_dataset(hid_t file, const std::string& path);

}  // namespace plenor::hdf5
