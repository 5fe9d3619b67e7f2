// The gradient energy of a stack's even and odd parts along z. Both kernels stream through planes
// with neighbouring work-items on neighbouring pixels, which suits CPUs and GPUs alike.

// `parts` is (measured plane, even or odd, pixel). A work-item takes four pixels.
kernel void split_along_z(global const float* stack, global const float2* weights,
                          global const long* firsts, global float* parts, long pixels, long planes,
                          long taps) {
  const long pixel = 4 * get_global_id(0);
  const long z = get_global_id(1);
  if (pixel >= pixels) return;
  const long first = firsts[z];
  const long last = pixels - 1;
  const long4 at =
      (long4)(min(pixel, last), min(pixel + 1, last), min(pixel + 2, last), min(pixel + 3, last));
  const bool whole = pixel + 4 <= pixels;
  float4 even = 0.0f;
  float4 odd = 0.0f;
  for (long tap = max(-first, 0L); tap < min(taps, planes - first); ++tap) {
    global const float* plane = stack + (first + tap) * pixels;
    const float4 values =
        whole ? vload4(0, plane + pixel) : (float4)(plane[at.x], plane[at.y], plane[at.z], 0.0f);
    even += weights[z * taps + tap].x * values;
    odd += weights[z * taps + tap].y * values;
  }
  for (int part = 0; part < 2; ++part) {
    global float* to = parts + (2 * z + part) * pixels;
    const float4 sums = part == 0 ? even : odd;
    to[at.w] = sums.w;
    to[at.z] = sums.z;
    to[at.y] = sums.y;
    to[at.x] = sums.x;
  }
}

// `inner` is the output's place in the parts: left, top, columns and rows.
kernel void square_gradients(global const float* parts, global float* even, global float* odd,
                             long4 inner, long columns, long rows) {
  if (get_global_id(0) >= inner.z || get_global_id(1) >= inner.w) return;
  const long x = inner.x + get_global_id(0);
  const long y = inner.y + get_global_id(1);
  const long z = get_global_id(2);
  const long to = (z * inner.w + get_global_id(1)) * inner.z + get_global_id(0);
  for (int part = 0; part < 2; ++part) {
    global const float* image = parts + (2 * z + part) * rows * columns;
    const float dx =
        image[y * columns + min(x + 1, columns - 1)] - image[y * columns + max(x - 1, 0L)];
    const float dy =
        image[min(y + 1, rows - 1) * columns + x] - image[max(y - 1, 0L) * columns + x];
    const float square = dx * dx + dy * dy;
    (part == 0 ? even : odd)[to] = isfinite(square) ? square : 0.0f;
  }
}
