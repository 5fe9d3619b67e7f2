// From disparities to points. Both arrays are dense, and neighbouring work-items take neighbouring
// pixels, so it is bound by memory.
#pragma OPENCL FP_CONTRACT OFF

// `q` holds the columns of the matrix that takes (x, y, disparity, 1) to a homogeneous point.
kernel void reproject(global const float* disparities, global float* points, int4 part, float16 q,
                      int keeps_behind) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (column >= part.z || row >= part.w) return;
  const long at = (get_global_id(2) * (long)part.w + row) * part.z + column;
  const float d = disparities[at];
  const float4 scaled =
      q.s0123 * (float)(part.x + column) + q.s4567 * (float)(part.y + row) + q.s89ab * d + q.scdef;
  const float3 point = scaled.xyz / scaled.w;
  const bool known = d != 0 && all(isfinite(point)) && (keeps_behind || point.z > 0);
  vstore3(known ? point : (float3)(NAN), at, points);
}
