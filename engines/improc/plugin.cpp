#include "filters/operations.hpp"
#include "operations.hpp"
#include "plenor/plugin/entry.hpp"

PLENOR_PLUGIN("improc", plugin) {
  // Neighbourhood filters and resizing.
  for (auto& operation : plenor::improc::filter_operations()) plugin.add(std::move(operation));

  // Operations on single pixels, and on images as a whole.
  using namespace plenor::improc;
  for (const auto operation :
       {add, subtract, multiply, divide, expression, threshold, rescale, gray, crop, bin, project,
        integral, statistics, histogram, label, measure, psnr, ssim}) {
    plugin.add(operation());
  }
}
