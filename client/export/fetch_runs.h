// Streams runs out of a store, with their raw samples.

#pragma once

#include "absl/functional/function_ref.h"
#include "allocwatch/v1/transfer_service.pb.h"
#include "client/store.h"

namespace allocwatch {

// Holds one run at a time, and stops at the first error that `visit` returns. What the server left
// out is said on standard error.
absl::Status ForEachExportedRun(const Connection& connection, const v1::ExportRequest& request,
                                absl::FunctionRef<absl::Status(v1::RunData)> visit);

}  // namespace allocwatch
