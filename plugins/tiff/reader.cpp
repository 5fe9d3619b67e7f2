// Uncompressed pixels are read by region, straight from the file. Compressed ones are decoded a
// block of chunks at a time, on the caller's thread and with a decoder of its own.
#include <deque>
#include <mutex>

#include "chunks.hpp"
#include "common/dense.hpp"
#include "meaning.hpp"
#include "samples.hpp"

namespace plenor::tiff {
namespace {

using formats::Byte;
using formats::Bytes;

/// A strip that is too large to decode in one piece.
struct LongStrip {
  LongStrip(const plugin::FileRequest& request, const Page& of, Index number)
      : page(&of),
        strip(number),
        rows(request, of.rows_in(number), of.row_bytes(),
             [&of, number](const plugin::File& file) { return stream_strip(file, of, number); }) {}

  const Page* page;
  Index strip;
  std::mutex mutex;
  formats::RowStream rows;
};

/// What one call of read works with.
struct Workspace {
  std::size_t number;  ///< of the file
  plugin::File file;
  ChunkDecoder decoder;
  Bytes rows{};
  Bytes elements{};
};

/// Where a chunk meets what is wanted of its page. Regions are (Y, X, C).
struct Overlap {
  Index chunk;
  Region held;
  Region shared;
  Byte* target;  ///< of the first shared element
  Index target_pitch;
  Index target_channels;

  Index first_row() const { return shared.start[0] - held.start[0]; }
  Index first_pixel() const { return shared.start[1] - held.start[1]; }
  /// Pixels go whole from the chunk to the target.
  bool whole_pixels() const {
    return shared.size[2] == held.size[2] && shared.size[2] == target_channels;
  }
};

void place_rows(const Page& page, const Overlap& overlap, const Byte* rows, Bytes& elements) {
  const Index size = traits(page.dtype()).bytes;
  const Index pixel_bytes = overlap.held.size[2] * size;
  const Index pixels = overlap.shared.size[1];
  const bool plain = is_plain(page);
  if (!plain) elements.resize(pixels * pixel_bytes);
  for (Index y = 0; y < overlap.shared.size[0]; ++y, rows += page.row_bytes()) {
    const Byte* source = plain ? rows + overlap.first_pixel() * pixel_bytes : elements.data();
    if (!plain) {
      convert_pixels(page, rows, overlap.first_pixel(), pixels, overlap.held.start[2],
                     elements.data());
    }
    Byte* target = overlap.target + y * overlap.target_pitch;
    if (overlap.whole_pixels()) {
      std::memcpy(target, source, pixels * pixel_bytes);
      continue;
    }
    source += (overlap.shared.start[2] - overlap.held.start[2]) * size;
    for (Index x = 0; x < pixels; ++x) {
      std::memcpy(target + x * overlap.target_channels * size, source + x * pixel_bytes,
                  overlap.shared.size[2] * size);
    }
  }
}

void fill_blank(const Page& page, const Overlap& overlap) {
  visit_dtype(page.dtype(), [&](auto zero) {
    using Element = decltype(zero);
    using Limits = std::numeric_limits<Element>;
    const bool fits = !Limits::is_integer || (page.no_data >= double(Limits::lowest()) &&
                                              page.no_data < double(Limits::max()) + 1);
    for (Index y = 0; y < overlap.shared.size[0]; ++y) {
      auto* row = reinterpret_cast<Element*>(overlap.target + y * overlap.target_pitch);
      for (Index x = 0; x < overlap.shared.size[1]; ++x) {
        std::fill_n(row + x * overlap.target_channels, overlap.shared.size[2],
                    fits ? static_cast<Element>(page.no_data) : zero);
      }
    }
  });
}

void read_in_place(const Page& page, const Overlap& overlap, Workspace& work) {
  const Index size = page.bits / 8;
  const Index pixel_bytes = overlap.held.size[2] * size;
  const Index run = overlap.shared.size[1] * pixel_bytes;
  const std::uint64_t offset = page.chunks[overlap.chunk].offset +
                               overlap.first_row() * page.row_bytes() +
                               overlap.first_pixel() * pixel_bytes;
  formats::read_runs(work.file, offset, overlap.shared.size[0], run, page.row_bytes(),
                     overlap.target, overlap.target_pitch, work.rows);
  for (Index y = 0; page.swapped && y < overlap.shared.size[0]; ++y) {
    formats::swap_bytes(overlap.target + y * overlap.target_pitch, run, static_cast<int>(size));
  }
}

class TiffReader : public plugin::Reader {
 public:
  TiffReader(plugin::FileRequest request, Series series)
      : request_(std::move(request)), series_(std::move(series)), stored_(series_.stored_shape()) {
    spec = series_.spec;
    concurrent = true;
    match_axes();
    for (const Page& page : series_.pages) {
      if (page.uncompressed()) continue;
      require_room(page);
      if (block.rank() == 0) choose_block(page);
    }
  }

  void read(const Region& region, void* data) override {
    Region within = Region::whole(stored_);
    Region pages = region;
    for (int axis = 0; axis < region.rank(); ++axis) {
      if (roles_[axis] == 0) continue;
      within = within.with(roles_[axis], region.start[axis], region.end(axis));
      pages = pages.with(axis, 0, 1);
    }
    std::optional<Workspace> open;
    auto* target = static_cast<Byte*>(data);
    for_each_position(pages, pages.rank(), [&](const Shape& position) {
      Index number = 0;
      for (int axis = 0; axis < position.rank(); ++axis) {
        if (roles_[axis] == 0) number = number * spec.shape[axis] + position[axis];
      }
      const Page& page = series_.pages[number];
      if (!open || open->number != page.file) {
        const plugin::File file = request_for(page).file();
        open.emplace(Workspace{page.file, file, ChunkDecoder(file)});
      }
      Workspace& work = *open;
      const auto& [start, size] = within;
      if (!series_.samples_first) {
        return read_page(page, {{start[1], start[2], start[3]}, {size[1], size[2], size[3]}},
                         target, work);
      }
      for (Index sample = start[1]; sample < within.end(1); ++sample) {
        read_page(page, {{start[2], start[3], sample}, {size[2], size[3], 1}}, target, work);
      }
    });
  }

 private:
  plugin::FileRequest request_for(const Page& page) const {
    plugin::FileRequest request = request_;
    if (page.file > 0) request.path = series_.other_files[page.file - 1];
    return request;
  }

  void match_axes() {
    roles_.assign(spec.shape.rank(), 0);
    int role = 3;
    for (int axis = spec.shape.rank() - 1; axis >= 0; --axis) {
      while (role > 0 && stored_[role] == 1) --role;
      if (role > 0 && spec.shape[axis] != 1) roles_[axis] = role--;
    }
  }

  bool is_streamed(const Page& page) const {
    const auto largest = std::clamp<std::uint64_t>(request_.memory / 4, 1 << 20, 64 << 20);
    return !page.tiled && !page.through_rgba() && std::uint64_t(page.chunk_bytes()) > largest;
  }

  void require_room(const Page& page) const {
    if (!is_streamed(page)) {
      return formats::require_memory(request_, page.chunk_bytes(), "each of its strips or tiles");
    }
    formats::require_memory(request_, page.row_bytes(), "each of its rows");
    if (page.deflated()) return;
    for (const Extent& strip : page.chunks) {
      formats::require_memory(request_, strip.bytes, "a strip that is not compressed with Deflate");
    }
  }

  /// Enough whole chunks to outweigh the cost of starting a decoder.
  void choose_block(const Page& page) {
    constexpr Index block_bytes = 512 << 10;
    const Index times = std::max<Index>(1, block_bytes / page.chunk_bytes());
    Index height = page.tiled ? page.chunk_height : page.chunk_height * times;
    const Index width = page.tiled ? page.chunk_width * times : page.width;
    if (is_streamed(page)) height = std::max<Index>(1, 2 * block_bytes / page.row_bytes());
    // Threads would only overtake each other on a stream.
    concurrent = !is_streamed(page);
    const Shape wanted =
        series_.samples_first ? Shape{1, 1, height, width} : Shape{1, height, width, stored_[3]};
    block = spec.shape;
    for (int axis = 0; axis < block.rank(); ++axis) {
      block[axis] = std::min(block[axis], wanted[roles_[axis]]);
    }
  }

  /// Moves `target` past what it fills.
  void read_page(const Page& page, const Region& wanted, Byte*& target, Workspace& work) {
    const Index size = traits(spec.dtype).bytes;
    const Shape chunk_size{page.chunk_height, page.chunk_width, page.planar ? 1 : page.channels()};
    const Shape strides = wanted.size.strides();
    const TileGrid chunks(wanted.aligned(chunk_size), chunk_size);
    for (Index i = 0; i < chunks.count(); ++i) {
      const Region held = chunks[i];
      const Index down = held.start[2] * page.chunks_down() + held.start[0] / page.chunk_height;
      Overlap overlap{down * page.chunks_across() + held.start[1] / page.chunk_width,
                      held,
                      held.intersection(wanted),
                      target,
                      strides[0] * size,
                      wanted.size[2]};
      for (int axis = 0; axis < 3; ++axis) {
        overlap.target += (overlap.shared.start[axis] - wanted.start[axis]) * strides[axis] * size;
      }
      if (page.is_blank(overlap.chunk)) {
        fill_blank(page, overlap);
      } else if (page.uncompressed() && is_plain(page) && !page.reversed_bits &&
                 overlap.whole_pixels()) {
        read_in_place(page, overlap, work);
      } else if (page.uncompressed() || is_streamed(page)) {
        read_in_bands(page, overlap, work);
      } else {
        work.rows.resize(page.chunk_bytes());
        work.decoder.decode(page, overlap.chunk, work.rows.data());
        place_rows(page, overlap, &work.rows[overlap.first_row() * page.row_bytes()],
                   work.elements);
      }
    }
    target += wanted.volume() * size;
  }

  void read_in_bands(const Page& page, Overlap overlap, Workspace& work) {
    const Index band = std::max<Index>(1, (1 << 20) / page.row_bytes());
    for (Index top = overlap.shared.start[0], end = overlap.shared.end(0); top < end; top += band) {
      overlap.shared = overlap.shared.with(0, top, std::min(top + band, end));
      const Index count = overlap.shared.size[0];
      work.rows.resize(count * page.row_bytes());
      if (page.uncompressed()) {
        work.decoder.read_rows(page, overlap.chunk, overlap.first_row(), count, work.rows.data());
      } else {
        const std::shared_ptr<LongStrip> strip = long_strip(page, overlap.chunk);
        const std::lock_guard lock(strip->mutex);
        strip->rows.read(overlap.first_row(), count, work.rows.data());
      }
      place_rows(page, overlap, work.rows.data(), work.elements);
      overlap.target += count * overlap.target_pitch;
    }
  }

  /// The few that were begun last keep their place.
  std::shared_ptr<LongStrip> long_strip(const Page& page, Index number) {
    const std::lock_guard lock(mutex_);
    for (const auto& strip : long_strips_) {
      if (strip->page == &page && strip->strip == number) return strip;
    }
    const std::size_t most = (page.deflated() ? 64 : 2) * (page.planar ? page.samples : 1);
    if (long_strips_.size() >= most) long_strips_.pop_front();
    return long_strips_.emplace_back(std::make_shared<LongStrip>(request_for(page), page, number));
  }

  plugin::FileRequest request_;
  Series series_;
  Shape stored_;
  std::vector<int> roles_;  ///< for each axis of the array, its axis in `stored_`
  std::mutex mutex_;
  std::deque<std::shared_ptr<LongStrip>> long_strips_;
};

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  Series series = find_series(request);
  const Page first = series.pages.front();
  std::vector<float> calibration = std::move(series.calibration);
  return with_meaning(std::make_unique<TiffReader>(request, std::move(series)), first,
                      std::move(calibration));
}

}  // namespace plenor::tiff
