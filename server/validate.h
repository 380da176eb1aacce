// The bounds on what agents and imports may store. Every error is InvalidArgument.

#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "allocwatch/v1/agent_service.pb.h"

namespace allocwatch {

inline constexpr int kMaxMessageBytes = 4 << 20;
inline constexpr int kMaxGpusPerHost = 256;
inline constexpr uint32_t kMaxReplicatesPerRun = 131072;
// Reasons, notes and the values of facts.
inline constexpr size_t kMaxTextBytes = 16384;

absl::Status ValidateText(absl::string_view text, absl::string_view what);
absl::Status ValidateFacts(const v1::Facts& facts);
absl::Status ValidateHello(const v1::Hello& hello);

// Checks neither the host nor the times, which the server stamps on a measured run.
absl::Status ValidateRun(const v1::Run& run);

// Series and phases need not be known ones, since a newer agent may have more.
absl::Status ValidateReplicate(const v1::Replicate& replicate);

}  // namespace allocwatch
