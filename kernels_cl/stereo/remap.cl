// Bilinear resampling by a map of source positions in 1/32 pixel, with zero outside. The map is
// smooth, so neighbouring work-items read neighbouring pixels. SUM holds a PIXEL times 1024.

// `block` and `part` are left, top, columns and rows: of the source, and of the map and output.
kernel void remap(global const PIXEL* source, int4 block, global const int* map,
                  global PIXEL* output, int4 part, int channels) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (column >= part.z || row >= part.w) return;
  const long pixel = (long)row * part.z + column, frame = get_global_id(2);
  const int2 position = vload2(pixel, map);
  const int2 corner = (position >> 5) - block.xy, fraction = position & 31;
  source += frame * block.z * block.w * channels;
  output += (frame * part.z * part.w + pixel) * channels;
  long offsets[4];
  int weights[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int x = corner.x + i % 2, y = corner.y + i / 2;
    const bool inside = (uint)x < (uint)block.z && (uint)y < (uint)block.w;
    offsets[i] = inside ? ((long)y * block.z + x) * channels : 0;
    weights[i] =
        inside * (i % 2 ? fraction.x : 32 - fraction.x) * (i / 2 ? fraction.y : 32 - fraction.y);
  }
  for (int channel = 0; channel < channels; ++channel) {
    SUM sum = IS_FLOAT ? 0 : 512;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sum += weights[i] == 0 ? 0 : (SUM)source[offsets[i] + channel] * weights[i];
    output[channel] = sum / 1024;
  }
}
