// The version of the code that derives summaries, roll-ups, change points and each card's
// comparison with its past.

#pragma once

#include <cstdint>

namespace allocwatch {

// Raise it with any change to what those hold or to how they are computed. Each store then rebuilds
// them by itself. Where a run's samples are gone its summary cannot be rebuilt, so DecodeSummary
// must go on reading what every earlier version wrote. Stores of the first release count as 0.
inline constexpr int64_t kDerivedVersion = 4;

}  // namespace allocwatch
