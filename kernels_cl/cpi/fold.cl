// A weighted sum of a box of Γ, as a sparse product along x and then one along y. Neighbouring
// work-items make neighbouring outputs, whose terms lie side by side in Γ and in the rows. Only the
// slabs that some output needs are read.

typedef struct {
  long offset;
  float weight;
  float unused;
} Term;

// A work-item takes four slabs, so that a term is fetched once for four independent sums.
kernel void fold_x(global const float* gamma, global const long* slabs, global const long* starts,
                   global const Term* terms, global float* rows, long columns, long count) {
  const long x = get_global_id(0);
  const long slab = 4 * get_global_id(1);
  if (x >= columns) return;
  const long last = count - 1;
  const long4 taken =
      (long4)(min(slab, last), min(slab + 1, last), min(slab + 2, last), min(slab + 3, last));
  const long4 first = (long4)(slabs[taken.x], slabs[taken.y], slabs[taken.z], slabs[taken.w]);
  float4 sum = 0.0f;
  for (long t = starts[x]; t < starts[x + 1]; ++t) {
    global const float* values = gamma + terms[t].offset;
    sum += terms[t].weight *
           (float4)(values[first.x], values[first.y], values[first.z], values[first.w]);
  }
  rows[taken.x * columns + x] = sum.x;
  rows[taken.y * columns + x] = sum.y;
  rows[taken.z * columns + x] = sum.z;
  rows[taken.w * columns + x] = sum.w;
}

// `shape` is that of the output: (groups along y, groups along x, y, x).
kernel void fold_y(global const float* rows, global const long* starts, global const Term* terms,
                   global float* output, long4 shape) {
  const long x = get_global_id(0);
  const long y = get_global_id(1);
  if (x >= shape.y * shape.w) return;
  float sum = 0.0f;
  for (long t = starts[y]; t < starts[y + 1]; ++t)
    sum += terms[t].weight * rows[terms[t].offset + x];
  const long image = y / shape.z * shape.y + x / shape.w;
  output[(image * shape.z + y % shape.z) * shape.w + x % shape.w] = sum;
}
