// A dataset's axes, coordinates and attributes. The caller holds a Lock.
#pragma once

#include "library.hpp"

namespace plenor::hdf5 {

inline constexpr const char* stamp_name = "plenor";
inline constexpr const char* companion_name = "plenor_companion";
inline constexpr const char* owner_name = "plenor_owner";
inline constexpr const char* voxel_name =
    "element_size_um";  // z, y, x, as Fiji and ilastik have it
/// How netCDF, and so xarray, marks a scale that names an axis and has no values.
inline constexpr const char* bare_axis_mark =
    "This is a netCDF dimension but not a netCDF variable.";
inline constexpr Index longest_attribute = 1 << 20;

inline bool is_numbers(const Attributes& value) {
  return value.type() == Attributes::Type::reals || value.type() == Attributes::Type::integers;
}
Handle text_type(H5T_cset_t characters);

/// Takes plenor's stamp, with what other programs have changed since; or else what h5py, xarray,
/// MATLAB, Fiji and ilastik write.
void read_metadata(const plugin::FileRequest& request, hid_t dataset, Spec& spec);

/// Writes the stamp, and for other programs each attribute under a dotted name, and a dimension
/// scale such as /z for each axis. The dataset has that name in that group.
void write_metadata(hid_t group, const std::string& name, hid_t dataset, const Spec& spec);

/// The attributes that write_metadata gives a dataset beside its stamp, as they read back.
Attributes plain_attributes(const Attributes& attributes);

/// Whether a dataset only repeats something in another's attributes.
bool is_companion(hid_t dataset);
/// The name of the dataset that plenor wrote this one beside, or "".
std::string owner_of(hid_t object);
/// Whether plenor wrote a dataset, and nobody has added attributes to it.
bool is_as_written(hid_t dataset);
/// "" unless MATLAB wrote it.
std::string matlab_class(hid_t dataset);

std::vector<std::string> attribute_names(hid_t object);
std::vector<Handle> open_scales(hid_t dataset, int axis);

}  // namespace plenor::hdf5
