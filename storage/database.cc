#include "storage/database.h"

#include <chrono>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "storage/migrations.h"
#include "storage/read_only.h"
#include "util/scratch_dir.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

constexpr size_t kMaxBatch = 256;
constexpr size_t kMaxIdleReaders = 4;
constexpr size_t kPrivateCopyReaders = 16;
constexpr absl::Duration kReopenInterval = absl::Seconds(2);

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& path,
                                                         OpenOptions options) {
  // An absolute path is never one of SQLite's special names, such as ":memory:".
  std::error_code error;
  std::filesystem::path absolute = std::filesystem::absolute(path, error);
  absl::StatusOr<Writer> writer = OpenWriter(absolute, options);
  if (!writer.ok()) return Annotate(writer.status(), absl::StrCat("cannot open ", path.string()));
  return std::unique_ptr<Database>(new Database(std::move(absolute), options, *std::move(writer)));
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenPrivateCopy(
    const std::filesystem::path& path) {
  std::error_code error;
  std::unique_ptr<Connection> writer;
  std::vector<std::unique_ptr<Connection>> readers;
  {
    const std::filesystem::path temporary = std::filesystem::temp_directory_path(error);
    if (error) return absl::InternalError("there is no temporary folder; set TMPDIR to one");
    ASSIGN_OR_RETURN(const ScratchDir scratch,
                     ScratchDir::Make(std::filesystem::absolute(temporary, error) / "allocwatch-"));
    const std::filesystem::path copy = scratch.path() / "copy.db";
    ASSIGN_OR_RETURN(const auto original, OpenUnchanged(path));
    RETURN_IF_ERROR(CopyStore(*original, copy));
    ASSIGN_OR_RETURN(writer, Connection::Open(copy, /*create=*/false));
    while (readers.size() < kPrivateCopyReaders) {
      ASSIGN_OR_RETURN(readers.emplace_back(), OpenReader(copy, WalIndex::kSharedFile));
    }
  }
  RETURN_IF_ERROR(writer->Script(
      "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY"));
  RETURN_IF_ERROR(Migrate(*writer, "", Migrations()));
  std::unique_ptr<Database> store(
      new Database(std::filesystem::absolute(path, error), {}, {std::move(writer)}));
  const MutexLock lock(store->mutex_);
  store->idle_readers_ = std::move(readers);
  store->is_private_copy_ = true;
  return store;
}

Database::Database(std::filesystem::path path, OpenOptions options, Writer writer)
    : path_(std::move(path)),
      options_(options),
      writer_(std::move(writer.connection)),
      wal_index_(writer.wal_index),
      thread_([this] { WriteUntilClosed(); }) {}

Database::~Database() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  wake_.Signal();
  thread_.join();
}

absl::StatusOr<std::unique_ptr<Connection>> Database::TakeReader() {
  WalIndex wal_index = WalIndex::kSharedFile;
  {
    const MutexLock lock(mutex_);
    while (is_private_copy_ && idle_readers_.empty()) reader_returned_.Wait(mutex_);
    ++busy_reader_count_;
    if (!idle_readers_.empty()) {
      std::unique_ptr<Connection> db = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return db;
    }
    wal_index = wal_index_;
  }
  return OpenReader(path_, wal_index);
}

absl::Status Database::Read(absl::FunctionRef<absl::Status(Connection&)> work) {
  absl::StatusOr<std::unique_ptr<Connection>> taken = TakeReader();
  absl::Status status = taken.status();
  std::unique_ptr<Connection> db = std::move(taken).value_or(nullptr);
  if (status.ok()) status = db->Execute("BEGIN");
  if (status.ok()) status = work(*db);
  if (db != nullptr && db->in_transaction()) status.Update(db->Execute("ROLLBACK"));
  const MutexLock lock(mutex_);
  if (db != nullptr && (is_private_copy_ || idle_readers_.size() < kMaxIdleReaders)) {
    idle_readers_.push_back(std::move(db));
  }
  db.reset();
  --busy_reader_count_;
  reader_returned_.Signal();
  return status;
}

absl::Status Database::Write(absl::FunctionRef<absl::Status(Connection&)> work) {
  auto result = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> future = result->get_future();
  WriteAsync(work, [result](const absl::Status& status) { result->set_value(status); });
  return future.get();
}

void Database::WriteAsync(Work work, std::function<void(const absl::Status&)> done) {
  const MutexLock lock(mutex_);
  pending_.push_back({std::move(work), std::move(done)});
  wake_.Signal();
}

void Database::RefuseWrites(absl::Status reason) {
  const MutexLock lock(mutex_);
  write_refusal_ = std::move(reason);
}

bool Database::SeemsUnwritable() {
  const MutexLock lock(mutex_);
  return is_private_copy_ || wal_index_ == WalIndex::kThisProcess || IsReadOnly(path_);
}

// A store that was opened on a full disk locks other processes out, until this finds room.
void Database::ReopenIfUnshared() {
  if (wal_index_ == WalIndex::kSharedFile || busy_reader_count_ > 0) return;
  idle_readers_.clear();
  if (writer_.ok()) writer_->reset();
  absl::StatusOr<Writer> writer = OpenWriter(path_, options_);
  if (!writer.ok()) {
    writer_ = writer.status();
    return;
  }
  writer_ = std::move(writer->connection);
  wal_index_ = writer->wal_index;
}

void Database::WriteUntilClosed() {
  CondVar::Deadline next_reopen = CondVar::After(kReopenInterval);
  while (true) {
    std::vector<Pending> batch;
    absl::Status committed;
    {
      const MutexLock lock(mutex_);
      if (std::chrono::steady_clock::now() >= next_reopen) {
        ReopenIfUnshared();
        next_reopen = CondVar::After(kReopenInterval);
      }
      if (pending_.empty()) {
        if (closing_) return;
        wake_.WaitUntil(mutex_, next_reopen);
        continue;
      }
      for (; !pending_.empty() && batch.size() < kMaxBatch; pending_.pop_front()) {
        batch.push_back(std::move(pending_.front()));
      }
      committed = write_refusal_;
    }
    committed.Update(writer_.status());
    if (committed.ok()) {
      committed = Commit(batch);
      if ((*writer_)->in_transaction()) (*writer_)->Execute("ROLLBACK").IgnoreError();
    }
    for (Pending& write : batch) write.done(committed.ok() ? write.result : committed);
  }
}

absl::Status Database::Commit(std::vector<Pending>& batch) {
  Connection& db = **writer_;
  RETURN_IF_ERROR(db.Execute("BEGIN IMMEDIATE"));
  if (batch.size() == 1) {
    // Alone, a write needs no savepoint, whose undo log a large import would hold in memory.
    RETURN_IF_ERROR(batch.front().work(db));
    return db.Execute("COMMIT");
  }
  for (Pending& write : batch) {
    write.result = db.AllOrNothing([&] { return write.work(db); });
    if (!db.in_transaction()) {
      return write.result.ok() ? absl::InternalError("SQLite undid a write") : write.result;
    }
  }
  return db.Execute("COMMIT");
}

}  // namespace allocwatch::storage
