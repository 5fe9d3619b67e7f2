const real beside = image(side == side_left ? -HALO_X : HALO_X, 0);
const real sum = weights[weights_count - 1] * beside + gain * other(0, 0) + pixel.x;
return negate ? -sum : sum;
