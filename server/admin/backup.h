// Backing a server up, and bringing it back.

#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "storage/check.h"

namespace allocwatch {

// Passes a backup of `store` to `send`, piece by piece. It carries the CA in `ca_dir`, where that
// is not empty, since without the CA every host would have to join again. Needs room for one copy
// beside the store.
absl::Status StreamBackup(const std::filesystem::path& store, const std::filesystem::path& ca_dir,
                          const std::function<absl::Status(std::string)>& send);

struct Restored {
  int64_t run_count = 0;
  // The backup carried the server's own CA.
  bool has_ca = false;
  // The folder that now holds what was replaced; empty where nothing was.
  std::filesystem::path set_aside;
};

// Makes `dir` the data folder that `backup` was taken from. Refuses while a server runs there,
// where the backup is not sound, and where there is a store already unless `replace` is set.
// Nothing is ever deleted.
absl::StatusOr<Restored> RestoreBackup(const std::filesystem::path& backup,
                                       const std::filesystem::path& dir, bool replace);

}  // namespace allocwatch
