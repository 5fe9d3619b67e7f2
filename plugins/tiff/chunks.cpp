// Deflate bypasses libtiff, which holds a whole compressed strip in memory, and which takes a
// stream that runs on too long for a good one, without its checksum.
#include "chunks.hpp"

#include <libdeflate.h>
#include <zlib.h>

namespace plenor::tiff {
namespace {

using formats::Byte;
using formats::Bytes;

template <class Word>
void accumulate(Byte* row, Index count, Index stride) {
  for (Index lane = 0; lane < stride; ++lane) {
    Word sum = 0;
    for (Index i = lane; i < count; i += stride) {
      Word step = 0;
      std::memcpy(&step, row + i * sizeof(Word), sizeof(Word));
      sum += step;
      std::memcpy(row + i * sizeof(Word), &sum, sizeof(Word));
    }
  }
}

/// The floating-point predictor stores a row's highest bytes first, then the next, as differences.
void gather_float_bytes(const Page& page, Byte* row, Bytes& planes) {
  const int size = page.bits / 8;
  const Index count = page.row_bytes() / size;
  accumulate<Byte>(row, page.row_bytes(), page.chunk_samples());
  planes.assign(row, row + page.row_bytes());
  for (int byte = 0; byte < size; ++byte) {
    const Byte* plane =
        &planes[count * (formats::machine_is_big_endian() ? byte : size - 1 - byte)];
    for (Index i = 0; i < count; ++i) row[i * size + byte] = plane[i];
  }
}

/// Undoes the file's byte order and the predictor.
void restore(const Page& page, Byte* rows, Index count) {
  const Index row_bytes = page.row_bytes();
  if (page.swapped && page.bits % 8 == 0 && page.predictor != PREDICTOR_FLOATINGPOINT) {
    formats::swap_bytes(rows, count * row_bytes, page.bits / 8);
  }
  if (page.predictor == PREDICTOR_NONE) return;
  const Index stride = page.chunk_samples();
  const Index samples = page.chunk_width * stride;
  Bytes planes;
  for (Byte* row = rows; row < rows + count * row_bytes; row += row_bytes) {
    switch (page.predictor == PREDICTOR_FLOATINGPOINT ? 0 : page.bits) {
      case 8: accumulate<std::uint8_t>(row, samples, stride); break;
      case 16: accumulate<std::uint16_t>(row, samples, stride); break;
      case 32: accumulate<std::uint32_t>(row, samples, stride); break;
      case 64: accumulate<std::uint64_t>(row, samples, stride); break;
      default: gather_float_bytes(page, row, planes);
    }
  }
}

void read_stored(const plugin::File& file, const Page& page, const Extent& extent, Byte* data) {
  file.read(extent.offset, data, extent.bytes);
  if (page.reversed_bits) TIFFReverseBits(data, static_cast<tmsize_t>(extent.bytes));
}

[[noreturn]] void fail_to_inflate(const Page& page, Index chunk) {
  fail("the TIFF data is corrupt: the Deflate stream of ", page.tiled ? "tile " : "strip ", chunk,
       " is damaged");
}

void select_page(Tiff& tiff, const Page& page) {
  tiff.check(TIFFSetSubDirectory(tiff, page.directory) == 1);
  if (page.compression == COMPRESSION_JPEG && page.photometric == PHOTOMETRIC_YCBCR) {
    tiff.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  // libtiff's RGBA interface would mirror each chunk on its own.
  if (page.through_rgba()) tiff.set(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  const tmsize_t row_bytes = page.tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
  if (!page.through_rgba() && row_bytes != page.row_bytes()) {
    fail("its rows decode to ", row_bytes, " bytes, where the header describes ", page.row_bytes());
  }
}

class InflateStream : public formats::RowDecoder {
 public:
  InflateStream(const Page& page, Index strip)
      : page_(page), strip_(strip), unread_(page.chunks[strip]), rows_left_(page.rows_in(strip)) {
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  ~InflateStream() override { inflateEnd(&stream_); }

  void decode(const plugin::File& file, Byte* rows, Index count) override {
    const Index bytes = count * page_.row_bytes();
    if (fill(file, rows, bytes) < bytes) fail_to_inflate(page_, strip_);
    restore(page_, rows, count);
    rows_left_ -= count;
    // The checksum follows whatever padding the writer added.
    std::array<Byte, 4096> padding{};
    while (rows_left_ == 0 && !ended_) fill(file, padding.data(), padding.size());
  }

 private:
  Index fill(const plugin::File& file, Byte* data, Index bytes) {
    stream_.next_out = data;
    while (!ended_ && stream_.next_out < data + bytes) {
      if (stream_.avail_in == 0) refill(file);
      stream_.avail_out = std::min<Index>(data + bytes - stream_.next_out, 1 << 30);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      ended_ = status == Z_STREAM_END;
      if (!ended_ && status != Z_OK) fail_to_inflate(page_, strip_);
    }
    return stream_.next_out - data;
  }

  void refill(const plugin::File& file) {
    const Extent piece{unread_.offset, std::min<std::uint64_t>(unread_.bytes, stored_.size())};
    read_stored(file, page_, piece, stored_.data());
    unread_ = {unread_.offset + piece.bytes, unread_.bytes - piece.bytes};
    stream_.next_in = stored_.data();
    stream_.avail_in = piece.bytes;
  }

  const Page& page_;
  Index strip_;
  Extent unread_;
  Index rows_left_;
  Bytes stored_ = Bytes(128 << 10);
  z_stream stream_{};
  bool ended_ = false;
};

class ScanlineStream : public formats::RowDecoder {
 public:
  ScanlineStream(const plugin::File& file, const Page& page, Index strip)
      : tiff_(file, lazy_mode),
        row_bytes_(page.row_bytes()),
        row_(strip % page.chunks_down() * page.chunk_height),
        plane_(strip / page.chunks_down()) {
    select_page(tiff_, page);
  }

  void decode(const plugin::File& /*file*/, Byte* rows, Index count) override {
    for (Index y = 0; y < count; ++y) {
      tiff_.check(TIFFReadScanline(tiff_, rows + y * row_bytes_, row_++, plane_) == 1);
    }
  }

 private:
  Tiff tiff_;
  Index row_bytes_;
  Index row_;
  Index plane_;
};

}  // namespace

void ChunkDecoder::decode(const Page& page, Index chunk, Byte* rows) {
  if (page.deflated()) return inflate(page, chunk, rows);
  if (page.through_rgba()) return decode_rgba(page, chunk, rows);
  Tiff& tiff = turn_to(page);
  const Index bytes = page.rows_in(chunk) * page.row_bytes();
  tiff.check(bytes == (page.tiled ? TIFFReadEncodedTile(tiff, chunk, rows, bytes)
                                  : TIFFReadEncodedStrip(tiff, chunk, rows, bytes)));
}

void ChunkDecoder::read_rows(const Page& page, Index chunk, Index first, Index count,
                             Byte* rows) const {
  const std::uint64_t row_bytes = page.row_bytes();
  read_stored(file_, page, {page.chunks[chunk].offset + first * row_bytes, count * row_bytes},
              rows);
  restore(page, rows, count);
}

void ChunkDecoder::inflate(const Page& page, Index chunk, Byte* rows) {
  const Extent& extent = page.chunks[chunk];
  stored_.resize(extent.bytes);
  read_stored(file_, page, extent, stored_.data());
  libdeflate_decompressor* decompressor = libdeflate_alloc_decompressor();
  if (decompressor == nullptr) throw std::bad_alloc();
  std::size_t bytes = 0;
  const libdeflate_result result = libdeflate_zlib_decompress(
      decompressor, stored_.data(), stored_.size(), rows, page.chunk_bytes(), &bytes);
  libdeflate_free_decompressor(decompressor);
  if (result != LIBDEFLATE_SUCCESS || Index(bytes) < page.rows_in(chunk) * page.row_bytes()) {
    fail_to_inflate(page, chunk);
  }
  restore(page, rows, page.rows_in(chunk));
}

void ChunkDecoder::decode_rgba(const Page& page, Index chunk, Byte* rows) {
  Tiff& tiff = turn_to(page);
  const Index per_plane = page.chunks_across() * page.chunks_down();
  const Index top = chunk % per_plane / page.chunks_across() * page.chunk_height;
  const Index left = chunk % page.chunks_across() * page.chunk_width;
  std::vector<std::uint32_t> pixels(page.chunk_height * page.chunk_width);
  tiff.check(1 == (page.tiled ? TIFFReadRGBATileExt(tiff, left, top, pixels.data(), 1)
                              : TIFFReadRGBAStripExt(tiff, top, pixels.data(), 1)));
  // libtiff puts the bottom row first, and red in the lowest byte.
  for (Index y = page.rows_in(chunk) - 1; y >= 0; --y) {
    for (Index x = 0; x < page.chunk_width; ++x) {
      for (Index sample = 0; sample < page.chunk_samples(); ++sample) {
        *rows++ = pixels[y * page.chunk_width + x] >> 8 * (sample + chunk / per_plane);
      }
    }
  }
}

Tiff& ChunkDecoder::turn_to(const Page& page) {
  if (!tiff_) tiff_ = std::make_unique<Tiff>(file_, lazy_mode);
  if (current_ != &page) select_page(*tiff_, page);
  current_ = &page;
  return *tiff_;
}

std::unique_ptr<formats::RowDecoder> stream_strip(const plugin::File& file, const Page& page,
                                                  Index strip) {
  if (page.deflated()) return std::make_unique<InflateStream>(page, strip);
  return std::make_unique<ScanlineStream>(file, page, strip);
}

}  // namespace plenor::tiff
