#include "server/jobs/postgres.h"

#include <endian.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/jobs/libpq.h"

namespace orrery::jobs::postgres {
namespace {

constexpr int kOldestVersion = 130000;  // For xid8.
constexpr int kBinary = 1;
// Those of bigint, float8 and bytea, in the order of Parameters.
constexpr std::array<Oid, 3> kTypes = {20, 701, 17};

// A plan is made once, perhaps while the tables are empty, so it must be told to use the indexes.
// An acknowledged job is on disk even where the database's default says otherwise.
constexpr char kSettings[] = R"sql(
SELECT set_config(name, value, false) FROM (VALUES
  ('search_path', 'orrery'), ('default_transaction_isolation', 'read committed'),
  ('plan_cache_mode', 'force_generic_plan'), ('enable_seqscan', 'off'), ('jit', 'off'),
  ('client_min_messages', 'error'), ('statement_timeout', '0'), ('lock_timeout', '0'),
  ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
  ('idle_in_transaction_session_timeout', $1::text), ('tcp_user_timeout', $1::text),
  ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '2')) AS settings (name, value))sql";

std::string OneLine(const char* message) {
  std::string line = message != nullptr ? message : "";
  std::ranges::replace_if(line, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&line);
  return line;
}

const char* Advice(const std::string& cause) {
  if (absl::StrContains(cause, "password")) {
    return "Check the user and the password, which can come from the URL, PGPASSWORD or PGPASSFILE";
  }
  if (absl::StrContains(cause, "certificate") || absl::StrContains(cause, "SSL")) {
    return "Check the URL's sslmode, sslrootcert, sslcert and sslkey, and the database's "
           "certificate";
  }
  return "Check the address in --store or ORRERY_STORE, and that the database is running";
}

// Returns false if nothing happened in time.
bool Poll(int socket, int events, absl::Duration timeout) {
  pollfd watched = {socket, static_cast<int16_t>(events)};
  const auto milliseconds = static_cast<int>(absl::ToInt64Milliseconds(timeout));
  int ready = 0;
  while ((ready = poll(&watched, 1, milliseconds)) < 0 && errno == EINTR) {
  }
  return ready != 0;
}

}  // namespace

absl::StatusOr<Address> Address::Parse(const std::string& url) {
  if (!Pq().loaded) {
    return absl::FailedPreconditionError(
        "a PostgreSQL store needs libpq.so.5, of version 14 or later; install it (on Debian: apt "
        "install libpq5)");
  }
  std::map<std::string, std::string> parts;
  PQconninfoOption* const options = Pq().conninfoParse(url.c_str(), nullptr);
  for (const auto* option = options; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parts[option->keyword] = option->val;
  }
  const bool parsed = options != nullptr;
  Pq().conninfoFree(options);
  // An @ or a / in a password leaves pieces of it in these parts, which messages name.
  if (!parsed || !(url.starts_with("postgresql://") || url.starts_with("postgres://")) ||
      absl::StrContains(parts["host"] + parts["dbname"], '@') ||
      parts["port"].find_first_not_of("0123456789,") != std::string::npos) {
    return absl::InvalidArgumentError(
        "the store's address (--store, --store-file or ORRERY_STORE) is not a URL that libpq "
        "takes; write postgresql://USER@HOST:PORT/DATABASE?PARAMETER=VALUE, and percent-encode any "
        "special character in a password");
  }
  Address address;
  address.url_ = url;
  address.name_ =
      absl::StrCat("postgresql://", parts["user"], parts["user"].empty() ? "" : "@", parts["host"],
                   parts["port"].empty() ? "" : ":", parts["port"], "/", parts["dbname"]);
  return address;
}

Rows::Rows(pg_result* result) : result_(result, Pq().clear) {}

int Rows::size() const { return Pq().ntuples(result_.get()); }

int64_t Rows::Integer(int row, int column) const {
  const std::string_view bytes = Bytes(row, column);
  uint64_t value = !bytes.empty() && (bytes[0] & 0x80) != 0 ? ~uint64_t{0} : 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(value);
}

double Rows::Real(int row, int column) const { return std::bit_cast<double>(Integer(row, column)); }

std::string_view Rows::Bytes(int row, int column) const {
  return {Pq().getvalue(result_.get(), row, column),
          static_cast<size_t>(Pq().getlength(result_.get(), row, column))};
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const Address& address,
                                                             absl::Duration patience) {
  std::unique_ptr<Connection> self(new Connection(address.name(), patience));
  const std::string milliseconds = absl::StrCat(absl::ToInt64Milliseconds(patience));
  // The URL comes last, so that it can override the others.
  const std::array<const char*, 8> keys = {"fallback_application_name",
                                           "connect_timeout",
                                           "target_session_attrs",
                                           "keepalives_idle",
                                           "keepalives_interval",
                                           "tcp_user_timeout",
                                           "dbname",
                                           nullptr};
  const std::array<const char*, 8> values = {
      "orrery", "5", "read-write", "10", "2", milliseconds.c_str(), address.url_.c_str(), nullptr};
  pg_conn* const connection = self->connection_ =
      Pq().connectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  if (Pq().status(connection) != CONNECTION_OK) {
    const std::string cause = OneLine(Pq().errorMessage(connection));
    return absl::UnavailableError(
        absl::StrCat("cannot connect to ", address.name(), " (", cause, "). ", Advice(cause)));
  }
  if (Pq().serverVersion(connection) < kOldestVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(address.name(), " is PostgreSQL ", Pq().serverVersion(connection) / 10000,
                     "; a store needs version ", kOldestVersion / 10000, " or later"));
  }
  Pq().setNoticeProcessor(
      connection, [](void*, const char*) {}, nullptr);
  if (Pq().setnonblocking(connection, 1) != 0 || Pq().enterPipelineMode(connection) == 0) {
    return self->Break(Pq().errorMessage(connection));
  }
  RETURN_IF_ERROR(self->Run(kSettings, {absl::ToInt64Milliseconds(patience)}).status());
  return self;
}

Connection::~Connection() { Pq().finish(connection_); }

void Connection::Queue(const std::string& sql, Parameters parameters) {
  if (!status_.ok()) return;
  std::vector<uint64_t> numbers;
  numbers.reserve(parameters.size());
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const auto& parameter : parameters) {
    std::string_view bytes;
    if (const auto* text = std::get_if<std::string_view>(&parameter)) {
      bytes = *text;
    } else {
      const auto* real = std::get_if<double>(&parameter);
      numbers.push_back(
          htobe64(real != nullptr ? std::bit_cast<int64_t>(*real) : std::get<int64_t>(parameter)));
      bytes = {reinterpret_cast<const char*>(&numbers.back()), sizeof(uint64_t)};
    }
    types.push_back(kTypes[parameter.index()]);
    values.push_back(bytes.empty() ? "" : bytes.data());  // A null pointer would be NULL.
    lengths.push_back(static_cast<int>(bytes.size()));
  }
  const int count = static_cast<int>(parameters.size());
  const std::vector<int> formats(count, kBinary);
  const auto [statement, fresh] = statements_.try_emplace(sql);
  if (fresh) statement->second = absl::StrCat("s", statements_.size());
  const char* const name = statement->second.c_str();
  if ((fresh && Pq().sendPrepare(connection_, name, sql.c_str(), count, types.data()) == 0) ||
      Pq().sendQueryPrepared(connection_, name, count, values.data(), lengths.data(),
                             formats.data(), kBinary) == 0) {
    Break(Pq().errorMessage(connection_)).IgnoreError();
  }
}

absl::StatusOr<Rows> Connection::Run(const std::string& sql, Parameters parameters) {
  Queue(sql, parameters);
  RETURN_IF_ERROR(status_);
  if (Pq().pipelineSync(connection_) == 0) return Break(Pq().errorMessage(connection_));
  Rows last;
  while (true) {
    RETURN_IF_ERROR(AwaitResult());
    pg_result* const result = Pq().getResult(connection_);
    if (result == nullptr) continue;  // Between two statements.
    Rows rows(result);
    const ExecStatusType outcome = Pq().resultStatus(result);
    if (outcome == PGRES_PIPELINE_SYNC) return last;
    if (outcome != PGRES_COMMAND_OK && outcome != PGRES_TUPLES_OK) {
      // The details can quote users' rows.
      const char* const primary = Pq().resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
      return Break(primary != nullptr ? primary : Pq().errorMessage(connection_));
    }
    last = std::move(rows);
  }
}

absl::StatusOr<int64_t> Connection::Integer(const std::string& sql, Parameters parameters) {
  ASSIGN_OR_RETURN(const Rows rows, Run(sql, parameters));
  return rows.size() > 0 ? rows.Integer(0, 0) : 0;
}

absl::Status Connection::AwaitResult() {
  while (Pq().status(connection_) == CONNECTION_OK) {
    const int unsent = Pq().flush(connection_);
    if (unsent < 0) break;
    if (Pq().isBusy(connection_) == 0) return absl::OkStatus();
    if (!Poll(Pq().socket(connection_), POLLIN | (unsent > 0 ? POLLOUT : 0), patience_)) {
      return Break(absl::StrCat("no answer in ", absl::FormatDuration(patience_)));
    }
    if (Pq().consumeInput(connection_) == 0) break;
  }
  return Break(Pq().errorMessage(connection_));
}

absl::Status Connection::Check() {
  while (status_.ok() && Poll(Pq().socket(connection_), POLLIN, absl::ZeroDuration())) {
    if (Pq().consumeInput(connection_) == 0) return Break(Pq().errorMessage(connection_));
  }
  return status_;
}

absl::StatusOr<std::vector<std::string>> Connection::Notifications(absl::Duration timeout) {
  RETURN_IF_ERROR(status_);
  Poll(Pq().socket(connection_), POLLIN, timeout);
  RETURN_IF_ERROR(Check());
  std::vector<std::string> payloads;
  while (PGnotify* const notification = Pq().notifies(connection_)) {
    payloads.emplace_back(notification->extra);
    Pq().freemem(notification);
  }
  return payloads;
}

absl::Status Connection::Break(const std::string& cause) {
  status_ = absl::UnavailableError(absl::StrCat(name_, ": ", OneLine(cause.c_str())));
  Pq().finish(std::exchange(connection_, nullptr));
  return status_;
}

}  // namespace orrery::jobs::postgres
