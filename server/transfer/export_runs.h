// Sends stored runs with their raw samples.

#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "allocwatch/v1/transfer_service.pb.h"
#include "storage/database.h"

namespace allocwatch {

// Holds one run in memory at a time, and no snapshot while it waits for `send`.
absl::Status ExportRuns(storage::Database& store, const v1::ExportRequest& request, absl::Time now,
                        absl::FunctionRef<absl::Status(const v1::ExportResponse&)> send);

}  // namespace allocwatch
