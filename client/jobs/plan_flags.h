// The flags that say what to measure, for every command that starts runs.

#pragma once

#include "client/flags.h"
#include "common/plan.h"

namespace allocwatch {

void DeclarePlanFlags(Flags& flags, PlanFlags& plan);

}  // namespace allocwatch
