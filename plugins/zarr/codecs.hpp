// The codecs that turn a chunk's bytes into other bytes. Thread-safe.
#pragma once

#include <string>

#include "common/bytes.hpp"

namespace plenor::zarr {

enum class Codec { blosc, zstd, gzip, crc32c };

/// By its name in Zarr 2 or 3. Fails, naming it, if it is another.
Codec codec_named(const std::string& name);

/// Fails if the data is damaged, or would be longer than `most` bytes.
formats::Bytes decode(Codec codec, formats::Bytes stored, std::size_t most);
formats::Bytes encode(Codec codec, const formats::Bytes& data, int element_bytes);

/// What `encode` uses, for the metadata.
inline constexpr int compression_level = 1;
inline constexpr const char* blosc_compressor = "zstd";

void append_little_endian(formats::Bytes& bytes, std::uint64_t number, int size);

}  // namespace plenor::zarr
