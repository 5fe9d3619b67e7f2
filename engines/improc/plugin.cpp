#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("improc", plugin) {
  using namespace plenor::improc;
  for (const auto operation :
       {sobel, derivative, gaussian, box,        convolve,   median,    erode,   dilate, resize,
        add,   subtract,   multiply, divide,     expression, threshold, rescale, gray,   crop,
        bin,   project,    integral, statistics, histogram,  label,     measure, psnr,   ssim}) {
    plugin.add(operation());
  }
}
