#include "server/chores.h"

#include <utility>

#include "common/log.h"

namespace allocwatch {

std::unique_ptr<Periodic> StartChores(absl::Duration interval, std::vector<Chore> chores) {
  std::vector<absl::Status> outcomes(chores.size());
  return std::make_unique<Periodic>(
      interval, [all = std::move(chores), last = std::move(outcomes)]() mutable {
        for (size_t i = 0; i < all.size(); ++i) {
          const absl::Status status = all[i].work();
          if (!status.ok() && status != last[i]) LogError(all[i].failure, ": ", status.message());
          last[i] = status;
        }
      });
}

}  // namespace allocwatch
