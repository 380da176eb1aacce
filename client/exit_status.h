// The exit statuses that scripts depend on.

#pragma once

#include "absl/status/status.h"

namespace allocwatch {

enum class Exit {
  kDone = 0,
  // --check found a cell slower or failing.
  kSlower = 1,
  kBadUsage = 2,
  // A host did not finish, or --check could not decide.
  kIncomplete = 3,
  // The server cannot be reached, or refuses access.
  kUnreachable = 4,
  // A storage or internal error.
  kInternal = 5,
};

inline Exit ExitFor(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return Exit::kDone;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return Exit::kBadUsage;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return Exit::kUnreachable;
    default:
      return Exit::kInternal;
  }
}

}  // namespace allocwatch
