// Between a tile of windows and a stored Γ, [pixel of A][pixel of B], whose rows of B start
// `skipped_rows` before the tile's. Only the pairs inside the aperture are touched.
#include "cpi/windows.cl"

kernel void copy_windows(global const uint* table, global uint* cells, global uint* gamma,
                         int columns_b, int skipped_rows, long pixels_b, int gathers) {
  const Windows w = windows_in(table);
  const int slab = get_global_id(1);
  const int ya = slab / w.height;
  const long yb = skipped_rows + w.tops[ya] + slab % w.height;
  for (int i = get_global_id(0) * LANES; i < w.columns * w.width; i += get_global_size(0) * LANES) {
    if (w.least_needs[i >> 4] >= w.spares[slab]) continue;
    const int xa = i / w.width;
    const int xb = w.lefts[xa] + i % w.width;
    if (xb >= columns_b) continue;
    global uint* own = cells + (size_t)slab * w.slab_pitch + i;
    global uint* stored = gamma + (ya * w.columns + xa) * pixels_b + yb * columns_b + xb;
    if (gathers) {
      const Word inside = inside_lanes(w, slab, xa, i % w.width);
      store_lanes(load_some(stored, columns_b - xb) & inside, own);
    } else {
      store_some(load_lanes(own), stored, columns_b - xb);
    }
  }
}
