// The named numbers in a calibration file, whichever program wrote it.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace plenor::stereo {

/// The words of each field, a matrix's row by row. Names are in lower case without punctuation,
/// so that camera_matrix is cameraMatrix, and a nested field's name follows its parent's.
using Fields = std::map<std::string, std::vector<std::string>>;

inline constexpr const char* known_kinds =
    "The known kinds are OpenCV's XML, YAML and JSON, ROS camera_info, Kalibr's camchain, EuRoC's "
    "sensor.yaml, KITTI's calib_cam_to_cam.txt and calib.txt, and Middlebury's calib.txt";

/// Reads XML, YAML, JSON, or lines of a name and numbers, gzipped or not, and adds
/// its fields with `prefix` before their names. Fails, naming the file, if it is none of them.
void read_fields(const std::string& path, const std::string& prefix, Fields& fields);

}  // namespace plenor::stereo
