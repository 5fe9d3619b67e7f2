// Steps on disparity maps: float32 without channels, in which NaN is unknown.
#pragma once

#include <string>
#include <vector>

#include "exposure.hpp"
#include "frames.hpp"
#include "plenor/abi/descriptor.hpp"

namespace plenor::stereo {

/// Makes unknown each patch of at most `size` pixels. Neighbours within `range` are of one patch.
Value remove_speckles(Job& job, const Value& disparity, Index size, float range);

/// Moves a pixel to the median of those neighbours that look like it in `picture`, if it is more
/// than a pixel off. A hole takes that median too, if a known neighbour agrees and both cameras
/// would see it there. `picture` is the left view: uint8 in any colours, or uint16 in grey.
Value take_medians(Job& job, const Value& disparity, const Value& picture,
                   const std::vector<Exposures>& exposures, bool is_reversed);

/// The number of known pixels in each row of each frame. It reads the map, so keep that first.
std::vector<std::int32_t> count_known(Job& job, const Value& disparity);

/// A hole takes the smaller of its row's nearest values, since it is mostly background that one
/// camera cannot see. An empty row takes the nearest row that is not. `known` is count_known's.
/// In a reversed rig, whose disparities are negative, the background has the larger ones.
Value fill_holes(Job& job, const Value& disparity, const std::vector<std::int32_t>& known,
                 bool is_reversed = false);
void fill_row(float* row, Index width, bool is_reversed);

/// The parameter that says what a stored map's numbers mean.
Parameter scale_parameter(const std::string& name, const std::string& of_what);
/// The parameter that says how OpenCV marked the holes in the input "disparity".
Parameter min_disparity_parameter();
/// A map as users store it, in pixels. Integers need a scale. Their 0 is unknown, unless OpenCV's
/// mark for a hole is given or found.
Value read_disparity(Job& job, const std::string& input, const std::string& scale_name);

/// uint16 of `factor` times the value, in which 0 is unknown. A value that does not fit fails
/// the job, with its `unit` and the `advice`.
Value to_fixed_point(Job& job, const Value& map, float factor, const Attributes& attributes,
                     const std::string& unit, const std::string& advice);
/// RGB from blue at `least` to red at `most`, and black where unknown.
Value colour_map(Job& job, const Value& disparity, float least, float most);

}  // namespace plenor::stereo
