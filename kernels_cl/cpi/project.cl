// Γ's projections. Each frame becomes a record of lines: its weighted column sums, then its row
// sums, both less their means and padded with zeros to a multiple of 16. A projection is then a
// small matrix product over the frames.
//
// Sixteen pixels are one vector, and for bits a selection of their weights. In the product a
// work-item keeps 4 x WIDTH sums in registers, and neighbours read neighbouring lines of B.
#include "common/unaligned.cl"

typedef PASTE(float, WIDTH) floats;

int padded(int extent) { return (extent + 15) & ~15; }

// `place` holds the bytes of a frame, of a row and before the first row, and the first column.
// `size` holds the columns, the rows, the frames and the bits of a pixel.
static inline float16 weighted(global const uchar* row, float16 weights, int x, long4 place,
                               int4 size) {
  const long first = place.w + x;
  const int count = min(size.x - x, 16);
  if (size.w == 1) {
    const long last = (first + count - 1) >> 3;
    const long byte = first >> 3;
    const int bits = (row[byte] | row[min(byte + 1, last)] << 8 | row[last] << 16) >> (first & 7);
    const int16 shifts = (int16)(31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16);
    return select((float16)0.0f, weights, (int16)bits << shifts);
  }
  global const ushort* deep = (global const ushort*)row;
  if (count == 16 && size.w == 8)
    return weights * convert_float16(LOAD_VECTOR(uchar, 16, row + first));
  if (count == 16) return weights * convert_float16(LOAD_VECTOR(ushort, 16, deep + first));
  float values[16] = {0};
  for (int i = 0; i < count; ++i) values[i] = size.w == 8 ? row[first + i] : deep[first + i];
  return weights * vload16(0, values);
}

kernel void sum_columns(global const uchar* frames, global const float16* weights,
                        global const float16* means, global float16* lines, long4 place,
                        int4 size) {
  const int part = get_global_id(0);
  const long t = get_global_id(1);
  const int parts = padded(size.x) / 16;
  if (part >= parts || t >= size.z) return;
  global const uchar* row = frames + t * place.x + place.z;
  float16 sum = -means[part];
  for (int y = 0; y < size.y; ++y, row += place.y) {
    sum += weighted(row, weights[y * parts + part], 16 * part, place, size);
  }
  lines[t * (parts + padded(size.y) / 16) + part] = sum;
}

kernel void sum_rows(global const uchar* frames, global const float16* weights,
                     global const float* means, global float* lines, long4 place, int4 size) {
  const int y = get_global_id(0);
  const long t = get_global_id(1);
  const int parts = padded(size.x) / 16;
  if (y >= padded(size.y) || t >= size.z) return;
  float16 sum = 0.0f;
  for (int part = 0; y < size.y && part < parts; ++part) {
    global const uchar* row = frames + t * place.x + place.z + y * place.y;
    sum += weighted(row, weights[y * parts + part], 16 * part, place, size);
  }
  const float8 eight = sum.lo + sum.hi;
  const float4 four = eight.lo + eight.hi;
  const int line = 16 * parts + y;
  lines[t * (16 * parts + padded(size.y)) + line] = four.x + four.y + four.z + four.w - means[line];
}

// A view of the records holds its first line, its lines, the lines of a record, and the frames.
kernel void sum_moments(global const float* lines, global float* moments, int4 view) {
  const int line = get_global_id(0);
  if (line >= view.z) return;
  float sum = 0.0f;
  float squares = 0.0f;
  for (long t = 0; t < view.w; ++t) {
    const float value = lines[t * view.z + line];
    sum += value;
    squares += value * value;
  }
  moments[line] = sum;
  moments[view.z + line] = squares;
}

kernel void multiply_lines(global const float* lines_a, global const float* lines_b,
                           global float* products, int4 a, int4 b) {
  const int k = get_global_id(0) * WIDTH;
  const int j = get_global_id(1) * 4;
  if (k >= b.y || j >= a.y) return;
  floats sum0 = 0.0f, sum1 = 0.0f, sum2 = 0.0f, sum3 = 0.0f;
  for (long t = 0; t < a.w; ++t) {
    global const float* of_a = lines_a + t * a.z + a.x + j;
    const floats of_b = *(global const floats*)(lines_b + t * b.z + b.x + k);
    sum0 += of_a[0] * of_b;
    sum1 += of_a[1] * of_b;
    sum2 += of_a[2] * of_b;
    sum3 += of_a[3] * of_b;
  }
  products += (long)j * b.y + k;
  PASTE(vstore, WIDTH)(sum0, 0, products);
  PASTE(vstore, WIDTH)(sum1, 0, products + b.y);
  PASTE(vstore, WIDTH)(sum2, 0, products + 2 * b.y);
  PASTE(vstore, WIDTH)(sum3, 0, products + 3 * b.y);
}
