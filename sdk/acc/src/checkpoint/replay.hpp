// A resumed job, and every rank of a cluster, plans its calls anew. They must be the same calls.
#pragma once

#include "analyser/context.hpp"

namespace plenor {

/// Notes the call in the observer's checkpoint and holds it against rank 0's, where there are such.
/// Throws Error, naming the first difference, if it is not the call that was made there.
void require_same_call(const Call& call, Context& context, Observer& observer);

}  // namespace plenor
