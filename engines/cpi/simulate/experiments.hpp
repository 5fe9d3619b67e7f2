// The frames of the other experiments: photon pairs, ghost imaging and SOFI.
#pragma once

#include "plenor/plugin/operation.hpp"
#include "simulate/scene.hpp"

namespace plenor::cpi {

std::vector<Parameter> simulated_experiment_parameters();

/// Throws Error, naming the flag or output, if the job has one that its experiment lacks.
void check_experiment(const plugin::Job& job);

/// For a job with --experiment: sets the outputs `frames` and, for ghost imaging, `bucket`.
void simulate_experiment(plugin::Job& job, const Scene& scene);

}  // namespace plenor::cpi
