// A dataset's axes, coordinates and attributes. The caller holds a Lock.
#pragma once

#include "library.hpp"

namespace plenor::hdf5 {

/// Takes plenor's stamp if there is one, and otherwise what h5py, Fiji and ilastik write.
void read_metadata(const plugin::FileRequest& request, hid_t dataset, Spec& spec);

/// Writes the stamp, and for other programs each attribute under a dotted name, axis labels, and
/// each axis's coordinates as a dimension scale such as /z.
void write_metadata(hid_t file, hid_t dataset, const Spec& spec);

/// Whether a dataset only repeats one of the `arrays` in another's attributes.
bool is_companion(hid_t dataset);

}  // namespace plenor::hdf5
