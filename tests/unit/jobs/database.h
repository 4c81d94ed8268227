// What the tests of the stores share: records, and a real PostgreSQL.
#ifndef ORRERY_TESTS_UNIT_JOBS_DATABASE_H_
#define ORRERY_TESTS_UNIT_JOBS_DATABASE_H_

#include <filesystem>
#include <memory>
#include <string>

#include "server/jobs/postgres_store.h"

namespace orrery::jobs {

Record QueuedRecord(const std::string& id, const std::string& user = "ann",
                    const std::string& group = "", const std::string& request_id = "");

// A new database and its data folder. The first one starts the PostgreSQL that they all are in.
class TestDatabase {
 public:
  TestDatabase();

  // Each has a session of its own.
  absl::StatusOr<std::unique_ptr<PostgresStore>> OpenStore() const;
  void Execute(const std::string& statement) const;
  int64_t Integer(const std::string& query) const;

 private:
  postgres::Address address_;
  std::filesystem::path folder_;
};

}  // namespace orrery::jobs

#endif  // ORRERY_TESTS_UNIT_JOBS_DATABASE_H_
