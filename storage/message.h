// Protobuf messages kept in blob columns.

#pragma once

#include "absl/status/status.h"
#include "google/protobuf/message_lite.h"

namespace allocwatch::storage {

inline absl::Status ParseStored(absl::string_view bytes, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return absl::DataLossError("a stored record is damaged; restore a backup");
}

}  // namespace allocwatch::storage
