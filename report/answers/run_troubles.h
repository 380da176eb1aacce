// What went wrong or stands out in a run.

#pragma once

#include <string>
#include <vector>

#include "allocwatch/v1/query.pb.h"
#include "report/answers/answers.h"

namespace allocwatch::answers {

// A sentence each.
std::vector<std::string> TroublesOfRun(const v1::RunResult& result);

// The first few, unless the detail is full.
void AppendTroubles(const std::vector<std::string>& troubles, Detail detail, Document& document);

}  // namespace allocwatch::answers
