// The storages that the SDK itself makes.
#pragma once

#include "plenor/acc/accelerator.hpp"
#include "plenor/acc/value.hpp"

namespace plenor {

/// Dense elements at `data` that hold `region` of an array.
std::shared_ptr<Storage> dense_storage(DType dtype, const Region& region,
                                       std::shared_ptr<std::byte> data, bool writable = true);

/// Zeros in a temporary file.
std::shared_ptr<Storage> spilled_storage(const Spec& spec);

/// In a device's own memory, not cleared. Throws Error if the device has no room.
std::shared_ptr<Storage> resident_storage(const Spec& spec, std::shared_ptr<Accelerator> device);

/// The device's name for a buffer that holds just that region of the storage, or null.
void* resident_buffer(const Storage& storage, const Accelerator& device, const Region& region);

}  // namespace plenor
