#include "server/jobs/sqlite.h"

#include <sqlite3.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::jobs::sqlite {
namespace {

// A null pointer would bind NULL, not an empty value.
const char* NotNull(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int Bind(sqlite3_stmt* statement, int index, int64_t value) {
  return sqlite3_bind_int64(statement, index, value);
}

int Bind(sqlite3_stmt* statement, int index, std::string_view text) {
  return sqlite3_bind_text64(statement, index, NotNull(text), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

int Bind(sqlite3_stmt* statement, int index, Blob blob) {
  return sqlite3_bind_blob64(statement, index, NotNull(blob.bytes), blob.bytes.size(),
                             SQLITE_STATIC);
}

}  // namespace

int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& path) {
  std::unique_ptr<Database> database(new Database(path));
  RETURN_IF_ERROR(database->Check(
      sqlite3_open_v2(path.c_str(), &database->connection_,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr)));
  sqlite3_db_config(database->connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

absl::Status Database::Execute(const std::string& script) {
  return Check(sqlite3_exec(connection_, script.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Database::Run(const std::string& sql, Parameters parameters,
                           const std::function<bool(const Row&)>& visit) {
  sqlite3_stmt*& prepared = statements_[sql];
  if (prepared == nullptr) {
    RETURN_IF_ERROR(Check(sqlite3_prepare_v3(connection_, sql.c_str(), -1,
                                             SQLITE_PREPARE_PERSISTENT, &prepared, nullptr)));
  }
  sqlite3_stmt* const statement = prepared;
  const absl::Cleanup reset = [&] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int index = 0;
  for (const auto& parameter : parameters) {
    if (++index > sqlite3_bind_parameter_count(statement)) break;
    RETURN_IF_ERROR(
        Check(std::visit([&](auto value) { return Bind(statement, index, value); }, parameter)));
  }
  while (true) {
    const int code = sqlite3_step(statement);
    if (code != SQLITE_ROW) return Check(code);
    if (visit && !visit(Row(statement))) return absl::OkStatus();
  }
}

absl::StatusOr<int64_t> Database::Integer(const std::string& sql, Parameters parameters) {
  int64_t value = 0;
  RETURN_IF_ERROR(Run(sql, parameters, [&](const Row& row) {
    value = row.Integer(0);
    return false;
  }));
  return value;
}

void Database::CheckpointOnClose() {
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

absl::Status Database::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  const std::string message = absl::StrCat(path_.string(), ": ", sqlite3_errmsg(connection_));
  const int error = code == SQLITE_IOERR ? sqlite3_system_errno(connection_) : 0;
  if (code == SQLITE_FULL || error == ENOSPC || error == EDQUOT) {
    return absl::ResourceExhaustedError(message);
  }
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return absl::DataLossError(message);
  return absl::UnavailableError(message);
}

}  // namespace orrery::jobs::sqlite
