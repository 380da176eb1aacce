#include "storage/sqlite.h"

#include <libdeflate.h>
#include <sqlite3.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "storage/read_only.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

// A CRC-32 over a row's values. It is stored, so it must never change.
class RowChecksum {
 public:
  void operator()(std::monostate /*null*/) { AddFixed('\0'); }
  void operator()(int64_t number) { AddFixed(number); }
  void operator()(double number) { AddFixed(number); }
  void operator()(Blob blob) { (*this)(blob.bytes); }
  void operator()(absl::string_view bytes) {
    if (!bytes.empty()) crc_ = libdeflate_crc32(value(), bytes.data(), bytes.size());
  }

  uint32_t value() {
    return crc_ = libdeflate_crc32(crc_, numbers_.data(), std::exchange(used_, 0));
  }

 private:
  template <typename Number>
  void AddFixed(Number number) {
    static_assert(std::endian::native == std::endian::little);
    if (used_ + sizeof number > numbers_.size()) value();
    std::memcpy(&numbers_[used_], &number, sizeof number);
    used_ += sizeof number;
  }

  uint32_t crc_ = 0;
  // Gathered, since one call for each number would cost more than reading the row.
  std::array<char, 96> numbers_ = {};
  size_t used_ = 0;
};

int64_t ChecksumOfValues(Values values) {
  RowChecksum checksum;
  for (const Value& value : values) std::visit(checksum, value.held());
  return int64_t{checksum.value()};
}

void ConfigureSqlite() {
  // Counting its memory takes a lock, which all threads share, for every allocation.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // Each connection would otherwise set up pages in advance that a short command never uses.
  sqlite3_config(SQLITE_CONFIG_PAGECACHE, nullptr, 0, 0);
}

struct Binder {
  sqlite3_stmt* statement;
  int index;

  // SQLite takes a null pointer for NULL, and an empty view may hold one.
  static const char* Data(absl::string_view text) { return text.empty() ? "" : text.data(); }

  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
  int operator()(absl::string_view text) const {
    return sqlite3_bind_text64(statement, index, Data(text), text.size(), nullptr, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, Data(blob.bytes), blob.bytes.size(), nullptr);
  }
};

// SQLite notes errno when a statement fails, but not when its commit does. The files still know.
int LastSystemError(sqlite3* handle) {
  int error = sqlite3_system_errno(handle);
  sqlite3_file* log = nullptr;
  if (error == 0) {
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  }
  if (log != nullptr && log->pMethods != nullptr) {
    log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &error);
  }
  if (error == 0) sqlite3_file_control(handle, "main", SQLITE_FCNTL_LAST_ERRNO, &error);
  return error;
}

}  // namespace

int64_t Checksum(absl::string_view bytes) { return ChecksumOfValues({bytes}); }

bool Row::MatchesChecksum(int column) const {
  if (IsNull(column)) return true;
  RowChecksum checksum;
  for (int i = 0; i < column; ++i) {
    sqlite3_value* value = sqlite3_column_value(statement_, i);
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL) checksum(std::monostate());
    if (type == SQLITE_INTEGER) checksum(int64_t{sqlite3_value_int64(value)});
    if (type == SQLITE_FLOAT) checksum(sqlite3_value_double(value));
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) checksum(Bytes(i));
  }
  return int64_t{checksum.value()} == Int(column);
}

bool Row::MatchesChecksum(int column, Values values) const {
  return ChecksumOfValues(values) == Int(column) || IsNull(column);
}

bool Row::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

int64_t Row::Int(int column) const { return sqlite3_column_int64(statement_, column); }

double Row::Real(int column) const { return sqlite3_column_double(statement_, column); }

std::optional<absl::Time> Row::OptionalTime(int column) const {
  if (IsNull(column)) return std::nullopt;
  return Time(column);
}

absl::string_view Row::Bytes(int column) const {
  const void* data = sqlite3_column_blob(statement_, column);
  if (data == nullptr) return "";
  return {static_cast<const char*>(data),
          static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path, bool create,
                                                             WalIndex wal_index) {
  static std::once_flag once;
  std::call_once(once, ConfigureSqlite);
  const bool read_only = IsReadOnly(path);
  const std::string name = read_only ? ReadOnlyUri(path) : path;
  const int flags = read_only ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI
                              : SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
  const char* vfs = wal_index == WalIndex::kThisProcess ? "unix-excl" : nullptr;
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, vfs);
  std::unique_ptr<Connection> connection(new Connection(handle));
  if (result != SQLITE_OK) return connection->Error();
  sqlite3_busy_timeout(handle, static_cast<int>(absl::ToInt64Milliseconds(kLockWait)));
  return connection;
}

Connection::~Connection() {
  for (const auto& [sql, statement] : idle_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::Status Connection::Error() const {
  const int code = sqlite3_errcode(handle_) & 0xff;
  const bool from_system = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
  const int system = from_system ? LastSystemError(handle_) : 0;
  if (code == SQLITE_FULL || system == ENOSPC || system == EDQUOT || system == EFBIG) {
    return absl::ResourceExhaustedError(
        "the store's disk is full; free some space there (what is stored is safe)");
  }
  if (code == SQLITE_READONLY) {
    return absl::InternalError(
        "you may not write to the store or its folder; use a copy of it, or another store");
  }
  if (code == SQLITE_BUSY) {
    return absl::AbortedError("another process has the store locked; try again once it is done");
  }
  if (code == SQLITE_CORRUPT) {
    return absl::DataLossError("the store is damaged; run `allocwatch check`, or restore a backup");
  }
  if (code == SQLITE_NOTADB) {
    return absl::DataLossError("it is not an allocwatch store; name another file");
  }
  if (system == 0) return absl::InternalError(sqlite3_errmsg(handle_));
  return absl::InternalError(absl::StrCat(sqlite3_errmsg(handle_), ": ", std::strerror(system)));
}

absl::Status Connection::Script(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return Error();
  return absl::OkStatus();
}

absl::Status Connection::Run(absl::string_view sql, Values values, std::optional<int64_t> checksum,
                             absl::FunctionRef<absl::Status(const Row&)> visit) {
  auto found = idle_.find(sql);
  if (found == idle_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v3(handle_, sql.data(), static_cast<int>(sql.size()),
                           SQLITE_PREPARE_PERSISTENT, &prepared, nullptr) != SQLITE_OK) {
      return Error();
    }
    found = idle_.emplace(std::string(sql), prepared);
  }
  auto borrowed = idle_.extract(found);
  sqlite3_stmt* statement = borrowed.mapped();

  absl::Status status;
  int index = 0;
  for (const Value& value : values) {
    if (std::visit(Binder{statement, ++index}, value.held()) != SQLITE_OK) status.Update(Error());
  }
  if (checksum && Binder{statement, ++index}(*checksum) != SQLITE_OK) status.Update(Error());
  while (status.ok()) {
    const int result = sqlite3_step(statement);
    if (result == SQLITE_DONE) break;
    status = result == SQLITE_ROW ? visit(Row(statement)) : Error();
  }
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  idle_.insert(std::move(borrowed));
  return status;
}

absl::Status Connection::TryQuery(absl::string_view sql, Values values,
                                  absl::FunctionRef<absl::Status(const Row&)> visit) {
  return Run(sql, values, std::nullopt, visit);
}

absl::Status Connection::ExecuteWithChecksum(absl::string_view sql, Values values) {
  return Run(sql, values, ChecksumOfValues(values),
             [](const Row& /*row*/) { return absl::OkStatus(); });
}

absl::Status Connection::Query(absl::string_view sql, Values values,
                               absl::FunctionRef<void(const Row&)> visit) {
  return TryQuery(sql, values, [&](const Row& row) {
    visit(row);
    return absl::OkStatus();
  });
}

absl::Status Connection::Execute(absl::string_view sql, Values values) {
  return Query(sql, values, [](const Row& /*row*/) {});
}

absl::StatusOr<Key> Connection::Insert(absl::string_view sql, Values values) {
  RETURN_IF_ERROR(Execute(sql, values));
  return sqlite3_last_insert_rowid(handle_);
}

absl::StatusOr<std::optional<int64_t>> Connection::QueryInt(absl::string_view sql, Values values) {
  std::optional<int64_t> result;
  RETURN_IF_ERROR(Query(sql, values, [&](const Row& row) {
    if (!row.IsNull(0)) result = row.Int(0);
  }));
  return result;
}

absl::Status Connection::AllOrNothing(absl::FunctionRef<absl::Status()> work) {
  RETURN_IF_ERROR(Execute("SAVEPOINT part"));
  absl::Status status = work();
  if (!in_transaction()) return status;
  absl::Status ended = status.ok() ? status : Execute("ROLLBACK TO part");
  if (ended.ok()) ended = Execute("RELEASE part");
  if (ended.ok()) return status;
  // Part of the work may still be there, and must not be committed.
  Execute("ROLLBACK").IgnoreError();
  return ended;
}

void Connection::SkipCheckpointOnClose() {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

bool Connection::UsesWriteAheadLog() {
  bool uses = false;
  Query("PRAGMA journal_mode", {}, [&](const Row& row) {
    uses = row.Bytes(0) == "wal";
  }).IgnoreError();
  return uses;
}

int64_t Connection::changes() const { return sqlite3_changes64(handle_); }

bool Connection::in_transaction() const { return sqlite3_get_autocommit(handle_) == 0; }

}  // namespace allocwatch::storage
