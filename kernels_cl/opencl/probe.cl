// The first kernel that a device is given, to see whether its compiler works. It has a little of
// what the real ones use: bytes, 64-bit integers, vectors, floats, built-in functions and a long
// loop, whose result comes first in `out`.
kernel void probe(global const uchar* in, global uint* out, long count, int rounds) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const uchar4 bytes = vload4(i, in);
  const uint4 halves = convert_uint4_rte(convert_float4(bytes) * 0.5f + 0.25f);
  const ulong wide = (ulong)bytes.x << 40 | bytes.y;
  out[1 + i] = halves.x + halves.y + halves.z + halves.w + ((uint)popcount(wide) << 16);
  if (i > 0) return;
  uint mixed = 1;
  for (int turn = 0; turn < rounds; ++turn) mixed = (mixed ^ mixed >> 7) * 69069U;
  out[0] = mixed;
}
