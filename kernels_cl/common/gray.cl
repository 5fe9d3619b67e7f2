// Grey from red, green and blue, by the luma weights of BT.601. The integer form is OpenCV's to
// the last bit. math/colour.hpp has the same for the host.

// For 8- and 16-bit samples widened to int or uint, or to vectors of them. The weights sum to 2^15.
#define GRAY_OF_INTEGERS(red, green, blue) \
  (((red)*9798 + (green)*19235 + (blue)*3735 + 16384) >> 15)

#define GRAY_OF_REALS(Real, red, green, blue) \
  (((red) * (Real)299 + (green) * (Real)587 + (blue) * (Real)114) / (Real)1000)

// One pixel of 1 or 2 (grey, alpha), 3 or 4 (RGB, alpha) interleaved channels.
uchar gray_of_pixel(global const uchar* pixel, int channels) {
  return channels < 3 ? pixel[0] : GRAY_OF_INTEGERS((uint)pixel[0], (uint)pixel[1], (uint)pixel[2]);
}

// Sixteen RGB pixels, from 48 bytes.
uchar16 gray_of_rgb16(global const uchar* rgb) {
  const uchar16 a = vload16(0, rgb), b = vload16(1, rgb), c = vload16(2, rgb);
  const uchar16 red = (uchar16)(a.s0369, a.scf, b.s258b, b.se, c.s147a, c.sd);
  const uchar16 green = (uchar16)(a.s147a, a.sd, b.s0369, b.scf, c.s258b, c.se);
  const uchar16 blue = (uchar16)(a.s258b, a.se, b.s147a, b.sd, c.s0369, c.scf);
  return convert_uchar16(
      GRAY_OF_INTEGERS(convert_uint16(red), convert_uint16(green), convert_uint16(blue)));
}
