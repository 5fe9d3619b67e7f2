// Decoding strips and tiles into rows of samples in the machine's byte order.
#pragma once

#include "common/row_stream.hpp"
#include "page.hpp"

namespace plenor::tiff {

/// Whole chunks of any page of a file. Each thread has its own.
class ChunkDecoder {
 public:
  explicit ChunkDecoder(plugin::File file) : file_(std::move(file)) {}

  /// `rows` has room for Page::chunk_bytes.
  void decode(const Page& page, Index chunk, formats::Byte* rows);
  /// Of an uncompressed page, only some rows.
  void read_rows(const Page& page, Index chunk, Index first, Index count,
                 formats::Byte* rows) const;

 private:
  void inflate(const Page& page, Index chunk, formats::Byte* rows);
  void decode_rgba(const Page& page, Index chunk, formats::Byte* rows);
  Tiff& turn_to(const Page& page);

  plugin::File file_;
  std::unique_ptr<Tiff> tiff_;
  const Page* current_ = nullptr;
  formats::Bytes stored_;
};

/// A strip too large to hold, from its first row down. `page` must outlive the decoder.
std::unique_ptr<formats::RowDecoder> stream_strip(const plugin::File& file, const Page& page,
                                                  Index strip);

}  // namespace plenor::tiff
