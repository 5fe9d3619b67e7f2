#include "codecs.hpp"

#include <blosc.h>
#include <zlib.h>
#include <zstd.h>

#include "plenor/abi/error.hpp"

namespace plenor::zarr {
namespace {

using formats::Byte;
using formats::Bytes;

/// zlib's window, plus its mark for writing gzip's header, or for reading that or its own.
constexpr int gzip_window = 15 + 16;
constexpr int any_window = 15 + 32;

std::uint32_t crc32c(const Bytes& data) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t rest = byte;
      for (int bit = 0; bit < 8; ++bit) rest = rest >> 1U ^ ((rest & 1U) * 0x82F63B78U);
      remainders[byte] = rest;
    }
    return remainders;
  }();
  std::uint32_t sum = UINT32_MAX;
  for (const Byte byte : data) sum = sum >> 8U ^ table[(sum ^ byte) & 0xFFU];
  return ~sum;
}

/// Runs inflate or deflate over all of `from`. Gives the bytes made, or -1.
Index run_zlib(z_stream& stream, int (*step)(z_streamp, int), const Bytes& from, Bytes& to) {
  stream.next_in = const_cast<Byte*>(from.data());  // zlib only reads it
  stream.avail_in = from.size();
  stream.next_out = to.data();
  stream.avail_out = to.size();
  return step(&stream, Z_FINISH) == Z_STREAM_END ? static_cast<Index>(stream.total_out) : -1;
}

Index checked_zstd(std::size_t result) { return ZSTD_isError(result) != 0 ? -1 : Index(result); }

}  // namespace

void append_little_endian(Bytes& bytes, std::uint64_t number, int size) {
  for (int i = 0; i < size; ++i) bytes.push_back(static_cast<Byte>(number >> 8 * i));
}

Codec codec_named(const std::string& name) {
  if (name == "blosc") return Codec::blosc;
  if (name == "zstd") return Codec::zstd;
  if (name == "gzip" || name == "zlib") return Codec::gzip;
  if (name == "crc32c") return Codec::crc32c;
  fail("its codec '", name, "' is not read; save it with blosc, zstd or gzip");
}

Bytes decode(Codec codec, Bytes stored, std::size_t most) {
  if (codec == Codec::crc32c) {
    if (stored.size() < 4) fail("it is cut off");
    const std::uint64_t stated = formats::load_unsigned(&stored[stored.size() - 4], 4, false);
    stored.resize(stored.size() - 4);
    if (crc32c(stored) != stated) fail("it is corrupt: its checksum is wrong");
    return stored;
  }
  Bytes data(most);
  Index size = -1;
  if (codec == Codec::zstd) {
    size = checked_zstd(ZSTD_decompress(data.data(), data.size(), stored.data(), stored.size()));
  } else if (codec == Codec::blosc) {
    std::size_t stated = 0;
    if (blosc_cbuffer_validate(stored.data(), stored.size(), &stated) == 0) {
      size = blosc_decompress_ctx(stored.data(), data.data(), data.size(), 1);
    }
  } else if (z_stream stream{}; inflateInit2(&stream, any_window) == Z_OK) {
    size = run_zlib(stream, inflate, stored, data);
    inflateEnd(&stream);
  }
  if (size < 0) fail("it is cut off, or corrupt: it cannot be decompressed");
  data.resize(size);
  return data;
}

Bytes encode(Codec codec, const Bytes& data, int element_bytes) {
  if (codec == Codec::crc32c) {
    Bytes stored = data;
    append_little_endian(stored, crc32c(data), 4);
    return stored;
  }
  // More than any of them adds to data that does not compress.
  Bytes stored(data.size() + data.size() / 8 + 1024);
  Index size = -1;
  if (codec == Codec::zstd) {
    size = checked_zstd(
        ZSTD_compress(stored.data(), stored.size(), data.data(), data.size(), compression_level));
  } else if (codec == Codec::blosc) {
    size = blosc_compress_ctx(compression_level, BLOSC_SHUFFLE, element_bytes, data.size(),
                              data.data(), stored.data(), stored.size(), blosc_compressor, 0, 1);
  } else if (z_stream stream{}; deflateInit2(&stream, compression_level, Z_DEFLATED, gzip_window, 8,
                                             Z_DEFAULT_STRATEGY) == Z_OK) {
    size = run_zlib(stream, deflate, data, stored);
    deflateEnd(&stream);
  }
  if (size <= 0) fail("a chunk could not be compressed");
  stored.resize(size);
  return stored;
}

}  // namespace plenor::zarr
