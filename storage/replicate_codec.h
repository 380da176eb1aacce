// A replicate as it is stored: its message in one zstd frame, with each sample replaced by its
// zigzag-coded difference from the one before it in its phase.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "allocwatch/v1/measurement.pb.h"

namespace allocwatch::storage {

absl::StatusOr<std::string> EncodeReplicate(v1::Replicate replicate);

// DataLoss where `bytes` are damaged.
absl::StatusOr<v1::Replicate> DecodeReplicate(absl::string_view bytes);

}  // namespace allocwatch::storage
