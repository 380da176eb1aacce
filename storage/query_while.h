// A query that its caller may stop early.

#pragma once

#include "storage/sqlite.h"

namespace allocwatch::storage {

// Calls `visit` for each row, for as long as it returns true.
inline absl::Status QueryWhile(Connection& db, absl::string_view sql, Values values,
                               absl::FunctionRef<bool(const Row&)> visit) {
  bool more = true;
  const absl::Status status = db.TryQuery(sql, values, [&](const Row& row) {
    more = visit(row);
    return more ? absl::OkStatus() : absl::CancelledError();
  });
  return more ? status : absl::OkStatus();
}

}  // namespace allocwatch::storage
