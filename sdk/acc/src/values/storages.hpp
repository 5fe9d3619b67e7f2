// The storages that the SDK itself makes.
#pragma once

#include "plenor/acc/value.hpp"

namespace plenor {

/// Dense elements at `data` that hold `region` of an array.
std::shared_ptr<Storage> dense_storage(DType dtype, const Region& region,
                                       std::shared_ptr<std::byte> data, bool writable = true);

/// Zeros in a temporary file.
std::shared_ptr<Storage> spilled_storage(const Spec& spec);

}  // namespace plenor
