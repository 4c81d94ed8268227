// SQLite's C interface with ownership, bound parameters and absl::Status.
#ifndef ORRERY_SERVER_JOBS_SQLITE_H_
#define ORRERY_SERVER_JOBS_SQLITE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace orrery::jobs::sqlite {

struct Blob {
  std::string_view bytes;
};
// For ?1, ?2 and so on. A statement need not use them all.
using Parameters = std::initializer_list<std::variant<int64_t, std::string_view, Blob>>;

// Valid only in the call that receives it.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  int64_t Integer(int column) const;
  std::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// One connection, and its prepared statements. A full disk is RESOURCE_EXHAUSTED, and a damaged
// file DATA_LOSS. Not thread-safe.
class Database {
 public:
  // Creates the file if it is missing, and otherwise writes nothing to it.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& path);
  ~Database();

  // Runs any number of statements.
  absl::Status Execute(const std::string& script);
  // Runs one statement, which stays prepared, so `sql` must come from a small fixed set. `visit`
  // returns whether to go on, and may run other statements.
  absl::Status Run(const std::string& sql, Parameters parameters = {},
                   const std::function<bool(const Row&)>& visit = nullptr);
  // The first column of the first row, or 0.
  absl::StatusOr<int64_t> Integer(const std::string& sql, Parameters parameters = {});

  // From now on, closing folds the write-ahead log into the file.
  void CheckpointOnClose();

 private:
  explicit Database(std::filesystem::path path) : path_(std::move(path)) {}
  absl::Status Check(int code) const;

  const std::filesystem::path path_;
  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace orrery::jobs::sqlite

#endif  // ORRERY_SERVER_JOBS_SQLITE_H_
