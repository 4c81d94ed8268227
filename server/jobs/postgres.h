// libpq with ownership, bound parameters, a limit on every wait, and absl::Status.
#ifndef ORRERY_SERVER_JOBS_POSTGRES_H_
#define ORRERY_SERVER_JOBS_POSTGRES_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

struct pg_conn;
struct pg_result;

namespace orrery::jobs::postgres {

// Where a database is. No error repeats the URL, which may hold a password.
class Address {
 public:
  static absl::StatusOr<Address> Parse(const std::string& url);

  // Fit for a log: without the password and the parameters.
  const std::string& name() const { return name_; }

 private:
  friend class Connection;
  std::string url_;
  std::string name_;
};

// For $1, $2 and so on: a bigint, a float8 or a bytea. Users' text travels as bytea, so that no
// byte of it can fail a statement.
using Parameters = std::initializer_list<std::variant<int64_t, double, std::string_view>>;

// A statement's rows. NULL reads as 0, or as empty.
class Rows {
 public:
  explicit Rows(pg_result* result = nullptr);

  int size() const;
  // Of any integer or boolean column.
  int64_t Integer(int row, int column) const;
  double Real(int row, int column) const;
  std::string_view Bytes(int row, int column) const;
  // None if the bytes are no such message.
  template <typename Message>
  std::optional<Message> Parsed(int row, int column) const {
    const std::string_view bytes = Bytes(row, column);
    Message message;
    if (!message.ParseFromArray(bytes.data(), bytes.size())) return std::nullopt;
    return message;
  }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// One session, and its prepared statements. Any error ends it, and so undoes its transaction; every
// later call then returns that error, which is UNAVAILABLE. Not thread-safe.
class Connection {
 public:
  // It gives up on a database that owes an answer and is silent for `patience`. The database does
  // the same to a transaction of this session.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Address& address,
                                                          absl::Duration patience);
  ~Connection();

  // Holds a statement back, to travel with the next Run. It stays prepared, so `sql` must come from
  // a small fixed set. Outside BEGIN, statements that travel together are one transaction.
  void Queue(const std::string& sql, Parameters parameters = {});
  absl::StatusOr<Rows> Run(const std::string& sql, Parameters parameters = {});
  // The first column of the first row, or 0.
  absl::StatusOr<int64_t> Integer(const std::string& sql, Parameters parameters = {});

  // Notices, without waiting, whether the database has hung up.
  absl::Status Check();
  // Waits at most `timeout` for notifications, and returns their payloads.
  absl::StatusOr<std::vector<std::string>> Notifications(absl::Duration timeout);

  // Ends the session as an error does, and returns that error.
  absl::Status Break(const std::string& cause);
  const absl::Status& status() const { return status_; }

 private:
  Connection(std::string name, absl::Duration patience)
      : name_(std::move(name)), patience_(patience) {}
  // Sends and receives until a result can be taken.
  absl::Status AwaitResult();

  const std::string name_;
  const absl::Duration patience_;
  pg_conn* connection_ = nullptr;
  absl::Status status_;
  absl::flat_hash_map<std::string, std::string> statements_;
};

}  // namespace orrery::jobs::postgres

#endif  // ORRERY_SERVER_JOBS_POSTGRES_H_
