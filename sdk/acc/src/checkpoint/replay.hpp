// A resumed job, and every rank of a cluster, plans its calls anew. They must be the same calls.
#pragma once

#include "analyser/workshop.hpp"

namespace plenor {

/// Notes the call in the observer's checkpoint and holds it against rank 0's, where there are such.
/// Throws Error, naming the first difference, if it is not the call that was made there.
void require_same_call(const Call& call, Workshop& workshop, Observer& observer);

/// Numbers a job's passes as they are added, which is the same in every run and on every rank.
Index next_serial(Workshop& workshop, Observer& observer);

}  // namespace plenor
