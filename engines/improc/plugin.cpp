#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("improc", plugin) {
  using namespace plenor::improc;
  for (const auto operation :
       {sobel,      derivative, gaussian, box,      convolve, median,   erode,    dilate,
        opening,    closing,    tophat,   resize,   add,      subtract, multiply, divide,
        expression, threshold,  rescale,  gray,     crop,     bin,      project,  integral,
        statistics, histogram,  psnr,     ssim,     label,    measure,  distance, maxima,
        watershed,  splitting,  filling,  selecting}) {
    plugin.add(operation());
  }
}
