#include "correlate/box.hpp"

#include "kernels.hpp"
#include "narrow.hpp"

namespace plenor::cpi {
namespace {

using namespace plugin;

constexpr Index header_words = 8;

void copy_windows(Tile& tile, const Box& box, const Block& gamma, BufferRef cells, bool gathers) {
  const Index skipped_rows = box.b.first_row - gamma.region.start[2];
  const Index pixels_b = gamma.region.size[2] * box.b.columns;
  if (is_host(tile.device())) {
    box.for_each_chord([&](const Chord& chord) {
      float* own = static_cast<float*>(cells.buffer->data) + chord.cell;
      float* stored =
          gamma.data<float>() + chord.a * pixels_b + skipped_rows * box.b.columns + chord.b;
      std::copy_n(gathers ? stored : own, chord.count, gathers ? own : stored);
    });
    return;
  }
  const bool gpu = wants_gpu_kernels(tile.device());
  const Buffer windows = box.upload_windows(tile);
  tile.build(kernels::copy_windows, Defines()("GPU", gpu)("WINDOWS", true))
      .launch("copy_windows", {gpu ? box.a.columns * box.width() : 1, box.slabs()}, gpu ? 64 : 1,
              windows, cells, gamma, narrow(box.b.columns), narrow(skipped_rows), pixels_b,
              narrow(gathers ? 1 : 0));
}

}  // namespace

Box Box::of(const Region& tile, const Shape& gamma, const SharedWindows& windows) {
  const Band a{tile.start[0], tile.size[0], gamma[1]};
  if (!windows) return {a, {tile.start[1], tile.size[1], gamma[3]}};
  const auto [least, most] =
      std::minmax(windows->tops[tile.start[0]], windows->tops[tile.end(0) - 1]);
  Index first = least + tile.start[1];
  Index end = most + tile.end(1);
  if (const auto owned = windows->owned_rows(tile.start[0], tile.end(0));
      tile.start[1] == 0 && owned.first < owned.second) {
    first = std::min(first, owned.first);
    end = std::max(end, owned.second);
  }
  return {a, {first, end - first, gamma[3]}, windows.get(), tile.start[1], tile.size[1]};
}

Buffer Box::upload_windows(Tile& tile) const {
  if (windows == nullptr) return {};
  std::vector table{narrow(a.rows), narrow(a.columns), narrow(b.rows),      narrow(pitch()),
                    narrow(height), narrow(width()),   narrow(slab_pitch())};
  table.resize(header_words);
  for (const auto* part : {&windows->needs, &windows->least_needs, &windows->lefts}) {
    table.insert(table.end(), part->begin(), part->end());
  }
  for (Index ya = 0; ya < a.rows; ++ya) table.push_back(narrow(top(ya)));
  for (Index ya = a.first_row; ya < a.first_row + a.rows; ++ya) {
    const auto spares = windows->spares.begin() + ya * windows->height + first_dy;
    table.insert(table.end(), spares, spares + height);
  }
  return tile.upload(table);
}

void Box::declare_windows(Footprint& footprint) const {
  if (windows == nullptr) return;
  footprint.allocates<std::int32_t>(
      header_words + a.columns * (width() + width() / run_pixels + 1) + a.rows + slabs());
}

// Counting takes B in patches of 32 rows, so a band of B should just fill some: 16 rows of A with
// 17 or 49 rows of their windows do. Wide windows may take twice the cells to reach the latter.
Shape preferred_windows(const Windows& windows, Index cells) {
  constexpr Index patch_rows = 32;
  constexpr Index usual_rows = 16;
  constexpr Index cells_for_each_pixel = 4096;  // whose frames take memory, however few its pairs
  Index slabs = std::max<Index>(cells / (windows.gamma[1] * windows.width), 1);
  if (2 * slabs >= usual_rows * 49) slabs = std::max(slabs, usual_rows * 49);
  const Index fitting =
      std::min(slabs / windows.height, cells / cells_for_each_pixel / windows.gamma[1]);
  const Index rows_a = std::min(
      windows.gamma[0],
      std::max(std::min(usual_rows, divide_up(slabs, 17)), fitting / usual_rows * usual_rows));
  if (rows_a * windows.height <= slabs) return {rows_a, windows.height};
  const Index drift = std::abs(windows.tops[windows.gamma[0] / 2 + (rows_a - 1) / 2] -
                               windows.tops[(windows.gamma[0] - rows_a) / 2]);
  const Index filling = (slabs / rows_a + drift) / patch_rows * patch_rows - drift;
  return {rows_a, filling > 0 ? filling : slabs / rows_a};
}

void gather_windows(Tile& tile, const Box& box, const Block& gamma, BufferRef cells) {
  tile.clear(cells);
  copy_windows(tile, box, gamma, cells, true);
}

void scatter_windows(Tile& tile, const Box& box, BufferRef cells, const Block& gamma) {
  tile.clear(gamma);
  copy_windows(tile, box, gamma, cells, false);
}

}  // namespace plenor::cpi
