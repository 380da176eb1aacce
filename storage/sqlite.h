// A thin wrapper over SQLite. Values reach a statement only as bound parameters.

#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"

struct sqlite3;
struct sqlite3_stmt;

namespace allocwatch::storage {

// A row's number in its table. Keys never leave the server; ids do.
using Key = int64_t;

// How long to wait for another process, such as a second local run, to finish writing.
inline constexpr absl::Duration kLockWait = absl::Minutes(1);

// The CRC-32 of `bytes`.
int64_t Checksum(absl::string_view bytes);

struct Blob {
  absl::string_view bytes;
};

// One parameter. It points into the text that it was made from. A time is stored as microseconds
// since 1970, and an empty optional as NULL.
class Value {
 public:
  using Held = std::variant<std::monostate, int64_t, double, absl::string_view, Blob>;

  // NOLINTBEGIN(google-explicit-constructor): parameters are written as a braced list.
  Value(std::nullopt_t /*null*/) {}
  template <typename T>
  requires std::integral<T> || std::is_enum_v<T> Value(T number)
      : held_(static_cast<int64_t>(number)) {}
  Value(double number) : held_(number) {}
  Value(absl::string_view text) : held_(text) {}
  Value(const std::string& text) : held_(absl::string_view(text)) {}
  Value(const char* text) : held_(absl::string_view(text)) {}
  Value(Blob blob) : held_(blob) {}
  Value(absl::Time time) : held_(absl::ToUnixMicros(time)) {}
  template <typename T>
  Value(const std::optional<T>& value) : held_(value ? Value(*value).held_ : Held()) {}
  // NOLINTEND(google-explicit-constructor)

  const Held& held() const { return held_; }

 private:
  Held held_;
};

using Values = std::initializer_list<Value>;

// The current row of a query. Its views last until the next row.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const;
  int64_t Int(int column) const;
  uint32_t Uint32(int column) const { return static_cast<uint32_t>(Int(column)); }
  bool Bool(int column) const { return Int(column) != 0; }
  double Real(int column) const;
  absl::Time Time(int column) const { return absl::FromUnixMicros(Int(column)); }
  std::optional<absl::Time> OptionalTime(int column) const;
  // Text or a blob; empty for NULL.
  absl::string_view Bytes(int column) const;
  std::string Text(int column) const { return std::string(Bytes(column)); }

  // Whether `column` holds the checksum that ExecuteWithChecksum gives the columns before it. A
  // NULL there passes, since format 1 had no checksums.
  bool MatchesChecksum(int column) const;
  // The same for values that the caller has already, which saves reading them twice.
  bool MatchesChecksum(int column, Values values) const;

 private:
  sqlite3_stmt* statement_;
};

// Where the connections to a store keep the index of SQLite's write-ahead log.
enum class WalIndex {
  kSharedFile,
  // This needs no room on the disk, and locks other processes out.
  kThisProcess,
};

// One connection, for one thread at a time. It keeps each statement prepared, and queries may nest.
// A full disk is ResourceExhausted, a damaged file is DataLoss, a lock that another process holds
// is Aborted, and other failures are Internal.
class Connection {
 public:
  static absl::StatusOr<std::unique_ptr<Connection>> Open(
      const std::string& path, bool create, WalIndex wal_index = WalIndex::kSharedFile);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Several statements, with no parameters.
  absl::Status Script(const std::string& sql);

  absl::Status Execute(absl::string_view sql, Values values = {});

  // Binds a checksum of `values` as one more parameter. See Row::MatchesChecksum.
  absl::Status ExecuteWithChecksum(absl::string_view sql, Values values);

  // Runs an INSERT and returns the new row's key.
  absl::StatusOr<Key> Insert(absl::string_view sql, Values values);

  // Calls `visit` for each row.
  absl::Status Query(absl::string_view sql, Values values,
                     absl::FunctionRef<void(const Row&)> visit);

  // The same, stopping at the first error that `visit` returns.
  absl::Status TryQuery(absl::string_view sql, Values values,
                        absl::FunctionRef<absl::Status(const Row&)> visit);

  // The first column of the last row; empty with no row, or where it is NULL.
  absl::StatusOr<std::optional<int64_t>> QueryInt(absl::string_view sql, Values values = {});

  // Inside a transaction: undoes what `work` wrote if it fails. After some errors, such as a full
  // disk, SQLite has undone the whole transaction instead.
  absl::Status AllOrNothing(absl::FunctionRef<absl::Status()> work);

  // Closing will not copy the write-ahead log into the store's file.
  void SkipCheckpointOnClose();

  // Otherwise a writer that waits for one reader keeps all others from starting.
  bool UsesWriteAheadLog();

  // Rows changed by the latest INSERT, UPDATE or DELETE.
  int64_t changes() const;
  bool in_transaction() const;

 private:
  explicit Connection(sqlite3* handle) : handle_(handle) {}
  absl::Status Error() const;
  absl::Status Run(absl::string_view sql, Values values, std::optional<int64_t> checksum,
                   absl::FunctionRef<absl::Status(const Row&)> visit);

  sqlite3* handle_;
  // Statements that are not running, by their text.
  std::multimap<std::string, sqlite3_stmt*, std::less<>> idle_;
};

}  // namespace allocwatch::storage
