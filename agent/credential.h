// The secret by which the server knows this host.

#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace allocwatch {

struct Credential {
  std::string secret;
  // The digest of the join secret that the server took it for; empty until it has.
  std::string joined_with;
};

// Reads `file`, or draws a secret and saves it there. An empty path saves nothing.
absl::StatusOr<Credential> LoadOrDrawCredential(const std::filesystem::path& file);

absl::Status SaveCredential(const std::filesystem::path& file, const Credential& credential);

// The credential to ask for with `join_secret`. It keeps the secret unless that came from another
// join token, so a revoked host stays out until someone gives it a new token. The same arguments
// give the same result, so a lost answer leaves no host behind that nobody can speak for.
Credential CredentialToJoinWith(const Credential& present, const std::string& join_secret);

}  // namespace allocwatch
