// Stores the runs that a client sends: all of them, or none.

#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "allocwatch/v1/transfer_service.pb.h"
#include "storage/database.h"

namespace allocwatch {

// Calls `receive` until a request commits. Runs wait in a temporary file until then, so a slow
// client never holds up the store's writer, and only one run is in memory at a time.
absl::StatusOr<v1::ImportResponse> ImportRuns(storage::Database& store, absl::Time now,
                                              absl::FunctionRef<bool(v1::ImportRequest&)> receive);

}  // namespace allocwatch
