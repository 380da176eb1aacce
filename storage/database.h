// An open store: many readers, and one writer that commits waiting writes together.

#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "storage/open.h"
#include "storage/sqlite.h"
#include "util/mutex.h"

namespace allocwatch::storage {

// Thread-safe. The other headers of this folder say what can be done with a Connection.
class Database {
 public:
  using Work = std::function<absl::Status(Connection&)>;

  // Migrates an older store, after backing it up. A file that is not ours, or that a newer release
  // wrote, is refused untouched.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& path,
                                                        OpenOptions options = {});
  // A migrated copy in the temporary folder, for a store that cannot be written. It has no name, so
  // it is gone when the process ends. path() is still that of the original.
  static absl::StatusOr<std::unique_ptr<Database>> OpenPrivateCopy(
      const std::filesystem::path& path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  // Commits the writes that are waiting.
  ~Database();

  const std::filesystem::path& path() const { return path_; }

  // Runs `work` on this thread, on one consistent snapshot. It never waits for the writer.
  absl::Status Read(absl::FunctionRef<absl::Status(Connection&)> work);

  // Runs `work` on the writer's thread, all or nothing, and returns once it is on disk. Must not be
  // called from within a write.
  absl::Status Write(absl::FunctionRef<absl::Status(Connection&)> work);

  // The same without waiting. `done` is called on the writer's thread, in the order of the writes.
  void WriteAsync(Work work, std::function<void(const absl::Status&)> done);

  // From now on every write fails with `reason`.
  void RefuseWrites(absl::Status reason);

  // The file is write-protected, or its disk was full when it was opened.
  bool SeemsUnwritable();

  // Read, for work that returns a StatusOr.
  template <typename Function>
  auto Get(const Function& work) {
    std::invoke_result_t<Function, Connection&> result;
    const absl::Status status = Read([&](Connection& db) { return (result = work(db)).status(); });
    if (!status.ok()) result = status;
    return result;
  }

 private:
  struct Pending {
    Work work;
    std::function<void(const absl::Status&)> done;
    absl::Status result;
  };

  Database(std::filesystem::path path, OpenOptions options, Writer writer);
  absl::StatusOr<std::unique_ptr<Connection>> TakeReader();
  void WriteUntilClosed();
  absl::Status Commit(std::vector<Pending>& batch);
  void ReopenIfUnshared() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path path_;
  const OpenOptions options_;
  // Used by the writer's thread alone. An error only after a failed attempt to reopen the store.
  absl::StatusOr<std::unique_ptr<Connection>> writer_;
  Mutex mutex_;
  CondVar wake_;
  std::deque<Pending> pending_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Connection>> idle_readers_ ABSL_GUARDED_BY(mutex_);
  size_t busy_reader_count_ ABSL_GUARDED_BY(mutex_) = 0;
  CondVar reader_returned_;
  // No more readers can be opened, since the file has no name.
  bool is_private_copy_ ABSL_GUARDED_BY(mutex_) = false;
  WalIndex wal_index_ ABSL_GUARDED_BY(mutex_);
  absl::Status write_refusal_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace allocwatch::storage
