// The mean and the standard deviation of a window. A work-group first copies its pixels, with their
// halo, into local memory, so that each is read from the device's memory about once.
#define PATCH_X (GROUP_X + 2 * HALO_X)
#define PATCH_Y (GROUP_Y + 2 * HALO_Y)

kernel void run(ARGUMENTS) {
  local real patch[PATCH_Y][PATCH_X];
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  const int own_x = get_local_id(0), own_y = get_local_id(1);
  const real count = (2 * HALO_X + 1) * (2 * HALO_Y + 1);

  for (int channel = 0; channel < tile.channels; ++channel) {
    for (int i = own_y * GROUP_X + own_x; i < PATCH_X * PATCH_Y; i += GROUP_X * GROUP_Y) {
      // A group may hang over the end of the tile.
      const int from_x = min(x - own_x + i % PATCH_X, tile.width + 2 * HALO_X - 1) - HALO_X;
      const int from_y = min(y - own_y + i / PATCH_X, tile.height + 2 * HALO_Y - 1) - HALO_Y;
      patch[i / PATCH_X][i % PATCH_X] = image[input_index(tile, from_x, from_y, plane) + channel];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Differences from the centre keep the squares small.
    const real centre = patch[own_y + HALO_Y][own_x + HALO_X];
    real sum = 0, squares = 0;
    for (int dy = 0; dy <= 2 * HALO_Y; ++dy) {
      for (int dx = 0; dx <= 2 * HALO_X; ++dx) {
        const real difference = patch[own_y + dy][own_x + dx] - centre;
        sum += difference;
        squares += difference * difference;
      }
    }
    if (x < tile.width && y < tile.height) {
      const long place = output_index(tile, x, y, plane) + channel;
      deviation[place] = sqrt(fmax(squares - sum * sum / count, 0) / count);
      mean[place] = to_mean(centre + sum / count);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
