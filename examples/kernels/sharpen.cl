// An unsharp mask: the pixel moves away from the mean of the square around it.
real sum = 0;
#pragma unroll
for (int dy = -HALO_Y; dy <= HALO_Y; ++dy) {
#pragma unroll
  for (int dx = -HALO_X; dx <= HALO_X; ++dx) sum += image(dx, dy);
}
const real mean = sum / ((2 * radius + 1) * (2 * radius + 1));
return image(0, 0) + amount * (image(0, 0) - mean);
