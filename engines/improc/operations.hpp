// The engine's operations.
#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::improc {

// On neighbourhoods, in filters/.
plugin::Operation sobel();
plugin::Operation derivative();
plugin::Operation gaussian();
plugin::Operation box();
plugin::Operation convolve();
plugin::Operation median();
plugin::Operation erode();
plugin::Operation dilate();
plugin::Operation opening();
plugin::Operation closing();
plugin::Operation tophat();
plugin::Operation resize();

// On single pixels, and on images as a whole.
plugin::Operation add();
plugin::Operation subtract();
plugin::Operation multiply();
plugin::Operation divide();
plugin::Operation expression();
plugin::Operation threshold();
plugin::Operation rescale();
plugin::Operation gray();
plugin::Operation crop();
plugin::Operation bin();
plugin::Operation project();
plugin::Operation integral();
plugin::Operation statistics();
plugin::Operation histogram();
plugin::Operation psnr();
plugin::Operation ssim();

// On objects, in objects/.
plugin::Operation label();
plugin::Operation measure();
plugin::Operation distance();
plugin::Operation maxima();
plugin::Operation watershed();
plugin::Operation splitting();
plugin::Operation filling();
plugin::Operation selecting();

}  // namespace plenor::improc
