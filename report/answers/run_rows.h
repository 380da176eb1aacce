// Many runs in one table.

#pragma once

#include "allocwatch/v1/query.pb.h"
#include "report/document.h"

namespace allocwatch::answers {

// A row for each run, or for the GPUs of a host that agree. There must be a run.
void AppendRunRows(const v1::ShowRunsResponse& answer, Document& document);

}  // namespace allocwatch::answers
