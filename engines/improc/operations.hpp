// The operations on single pixels and on whole images. Those on neighbourhoods are in filters/.
#pragma once

#include "plenor/plugin/operation.hpp"

namespace plenor::improc {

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
plugin::Operation label();
plugin::Operation measure();
plugin::Operation psnr();
plugin::Operation ssim();

}  // namespace plenor::improc
