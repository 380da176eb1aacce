// A replicate as it is stored: its message in one zstd frame, with each sample replaced by its
// zigzag-coded difference from the one before it in its phase.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "allocwatch/v1/measurement.pb.h"

namespace allocwatch::storage {

absl::StatusOr<std::string> EncodeReplicate(const v1::Replicate& original);

// DataLoss where `bytes` are damaged.
absl::StatusOr<v1::Replicate> DecodeReplicate(absl::string_view bytes);
absl::Status DecodeReplicate(absl::string_view bytes, v1::Replicate& replicate);

// A replicate is hundreds of small objects, which the heap takes longer over than zstd does. These
// last as long as the arena.
class ReplicateArena {
 public:
  ReplicateArena();
  v1::Replicate& New();

 private:
  google::protobuf::Arena arena_;
};

}  // namespace allocwatch::storage
