// An array that a format plugin reads lazily.
#pragma once

#include "files/block_cache.hpp"
#include "files/file_state.hpp"
#include "plenor/acc/value.hpp"

namespace plenor {

/// `reader` is closed with its last owner. Errors name the file as `name`.
std::shared_ptr<Storage> reader_storage(std::shared_ptr<plenor_reader> reader, const Spec& spec,
                                        std::string name, FileState opened,
                                        std::shared_ptr<BlockCache> cache);

}  // namespace plenor
