// A backup is a copy of a store that also carries a few small files, so it is one file to keep and
// can still be opened as a store.

#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace allocwatch::storage {

// Contents by name.
using CarriedFiles = std::map<std::string, std::string>;

// Safe while the store is being written to.
absl::Status WriteBackup(const std::filesystem::path& store, const CarriedFiles& files,
                         const std::filesystem::path& target);

// Copies the store in `backup` to `target` and returns the files that it carried.
absl::StatusOr<CarriedFiles> UnpackBackup(const std::filesystem::path& backup,
                                          const std::filesystem::path& target);

}  // namespace allocwatch::storage
