// The acquisition of an experiment that may correlate one sensor with itself.
#pragma once

#include "acquisition/acquisition.hpp"

namespace plenor::cpi {

/// Those of the acquisition and its corrections, with B's left open.
std::vector<Parameter> experiment_parameters();

/// Replaces the parameter of the same name.
void replace_parameter(std::vector<Parameter>& parameters, const Parameter& parameter);

/// The job's parameters, completed for read_acquisition(). With one camera, A is by default the
/// whole frame, and B is A. In the swissspad2 layout, A is the left half if B is given; with
/// `splits`, so it is if neither is, and B is then the right half.
Attributes completed_parameters(const plugin::Job& job, bool splits);

/// Whether one camera's regions have pixels in common.
bool sensors_overlap(const plugin::Job& job, const Acquisition& acquisition);

/// What an image records: how its pixels and frames were chosen.
Attributes image_attributes(const Acquisition& acquisition);

/// As float32.
plugin::Value make_image(plugin::Job& job, const Spec& spec, const double* values);

}  // namespace plenor::cpi
