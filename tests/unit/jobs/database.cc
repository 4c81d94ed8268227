#include "tests/unit/jobs/database.h"

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/postgres_schema.h"

namespace orrery::jobs {
namespace {

absl::StatusOr<std::unique_ptr<postgres::Connection>> ConnectTo(const postgres::Address& address) {
  return postgres::Connection::Open(address, absl::Minutes(2));
}

class Postmaster {
 public:
  Postmaster() {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
    const std::array<const char*, 5> command = {ORRERY_POSTGRES, folder_.c_str(), "--fsync=off",
                                                "--log_min_messages=panic", nullptr};
    EXPECT_EQ(posix_spawn(&pid_, command[0], nullptr, nullptr,
                          const_cast<char* const*>(command.data()), environ),
              0);
    while (!ConnectTo(AddressOf("postgres")).ok() && waitpid(pid_, nullptr, WNOHANG) == 0) {
      absl::SleepFor(absl::Milliseconds(20));
    }
  }
  ~Postmaster() {
    if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0) {
      kill(pid_, SIGQUIT);
      waitpid(pid_, nullptr, 0);
    }
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  postgres::Address AddressOf(const std::string& database) const {
    return postgres::Address::Parse(
               absl::StrCat("postgresql://orrery@/", database, "?port=5432&host=", folder_))
        .value();
  }
  const std::string& folder() const { return folder_; }

 private:
  std::string folder_ = "/tmp/orrery-postgres-XXXXXX";  // Within any user's reach.
  pid_t pid_ = 0;
};

}  // namespace

Record QueuedRecord(const std::string& id, const std::string& user, const std::string& group,
                    const std::string& request_id) {
  v1::JobSpec spec;
  spec.set_group(group);
  Record record = NewRecord(user, request_id, spec, 10, absl::UnixEpoch());
  record.mutable_job()->set_id(id);
  return record;
}

TestDatabase::TestDatabase() {
  static const Postmaster postmaster;
  static int count = 0;
  const std::string name = absl::StrCat("store", count++);
  address_ = postmaster.AddressOf("postgres");
  Execute("CREATE DATABASE " + name);
  address_ = postmaster.AddressOf(name);
  folder_ = std::filesystem::path(postmaster.folder()) / name;
}

absl::StatusOr<std::unique_ptr<PostgresStore>> TestDatabase::OpenStore() const {
  ASSIGN_OR_RETURN(const DataFolder volume, DataFolder::Open(folder_, /*shared=*/true));
  ASSIGN_OR_RETURN(auto connection, ConnectTo(address_));
  RETURN_IF_ERROR(PrepareStore(*connection, address_, volume));
  return std::make_unique<PostgresStore>(std::move(connection));
}

void TestDatabase::Execute(const std::string& statement) const { Integer(statement); }

int64_t TestDatabase::Integer(const std::string& query) const {
  return ConnectTo(address_).value()->Integer(query).value();
}

}  // namespace orrery::jobs
