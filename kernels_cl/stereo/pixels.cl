// Steps that touch each pixel once, and are bound by memory. Arrays are dense, with interleaved
// channels, and neighbouring work-items take neighbouring pixels or runs of `span` of them.
#include "common/gray.cl"

#pragma OPENCL FP_CONTRACT OFF

kernel void to_gray(global const uchar* colour, global uchar* gray, long count, int channels,
                    int span) {
  long at = get_global_id(0) * (long)span;
  const long end = min(at + span, count);
  for (; channels == 3 && at + 16 <= end; at += 16) {
    vstore16(gray_of_rgb16(colour + 3 * at), 0, gray + at);
  }
  for (; at < end; ++at) gray[at] = gray_of_pixel(colour + at * channels, channels);
}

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
