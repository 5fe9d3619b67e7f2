// Texts and lists of variable length lie in heaps. HDF5 1.10 never returns from a damaged one.
#pragma once

#include "library.hpp"

namespace plenor::hdf5 {

/// Fails if the attribute's values lie in a heap whose objects do not follow one another. The
/// caller holds a Lock.
void require_sound_heaps(hid_t attribute);

}  // namespace plenor::hdf5
