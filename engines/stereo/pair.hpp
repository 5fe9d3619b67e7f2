// The two views of a scene, from what users give: pictures, folders or side-by-side frames.
#pragma once

#include <string>
#include <vector>

#include "frames.hpp"
#include "plenor/abi/descriptor.hpp"

namespace plenor::stereo {

/// Both have the same frames, rows and columns.
struct Pair {
  Value left, right;
};

/// A pair in uint8 or uint16, in which a difference >> shift has 8 bits.
struct GrayPair {
  Pair views;
  int shift = 0;
};

std::vector<Input> pair_inputs();
Parameter side_by_side_parameter();

/// `value`, with any channels labelled as such. Fails, naming it, if it holds no pictures.
Value as_pictures(Job& job, const Value& value, const std::string& otherwise);
/// Fails, naming both, unless two arrays have the same frames, rows and columns.
void require_same_pixels(const Spec& a, const std::string& a_name, const Spec& b,
                         const std::string& b_name);

Pair read_pair(Job& job);
GrayPair to_gray(Job& job, const Pair& pair);
/// The value that is white: the end of the least power of two that holds most of the picture.
double white_level(Job& job, const Value& picture);
/// One array with the left view beside the right. They must be of one type.
Value side_by_side(Job& job, const Pair& pair);

}  // namespace plenor::stereo
