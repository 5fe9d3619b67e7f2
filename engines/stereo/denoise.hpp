// A slight blur for noisy frames, in which a census of single pixels would be mostly chance.
#pragma once

#include "exposure.hpp"

namespace plenor::stereo {

/// Both views of a frame are blurred, or neither. A pair with no noisy frame comes back as it is.
Pair denoised(Job& job, const Pair& gray, const std::vector<Exposures>& exposures);

}  // namespace plenor::stereo
