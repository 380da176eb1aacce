// Where one curve's history may have changed. Generous: a comparison then tests each place.

#pragma once

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "analysis/compare/estimate.h"

namespace allocwatch {

// Returns the indexes of first runs after a possible change, ascending. A single odd run gives
// none, unless it is the first or the last. The time is quadratic in the runs between changes.
std::vector<size_t> FindCandidates(Estimates runs);

}  // namespace allocwatch
