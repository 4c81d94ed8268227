#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "server/jobs/life_cycle.h"
#include "server/jobs/loop.h"
#include "server/jobs/output.h"
#include "server/jobs/postgres_store.h"
#include "server/jobs/sqlite.h"
#include "server/jobs/sqlite_store.h"
#include "tests/unit/jobs/database.h"

namespace orrery::jobs {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

protocol::StoredFrame MakeFrame(int64_t index, const std::string& segment) {
  protocol::StoredFrame frame;
  frame.mutable_frame()->set_index(index);
  frame.mutable_bodies()->set_segment(segment);
  frame.mutable_bodies()->set_offset(100 * index);
  frame.mutable_bodies()->set_length(100);
  return frame;
}

enum class Backend { kSqlite, kPostgres };

class StoreTest : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    folder_ = ::testing::TempDir() + "orrery-store-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    path_ = folder_ + "/jobs.db";
    if (GetParam() == Backend::kPostgres) database_.emplace();
    Reopen();
  }
  void TearDown() override {
    store_.reset();
    std::filesystem::remove_all(folder_);
  }

  void Reopen() {
    store_.reset();
    if (database_) {
      store_ = database_->OpenStore().value();
    } else {
      store_ = OpenSqliteStore(path_).value();
    }
  }
  // Closes the store, and changes it as another program would.
  void Tamper(const std::string& statement) {
    store_.reset();
    if (database_) return database_->Execute(statement);
    const auto database = sqlite::Database::Open(path_).value();
    database->CheckpointOnClose();
    ASSERT_EQ(database->Execute(statement), absl::OkStatus());
  }
  void Commit() { ASSERT_EQ(store_->Commit(), absl::OkStatus()); }
  bool Has(const std::string& id) { return store_->Find(id).value().has_value(); }

  std::vector<std::string> ListInPages(const Filter& filter, int page_size) {
    std::vector<std::string> ids;
    int64_t before = std::numeric_limits<int64_t>::max();
    for (size_t listed = 1; listed != ids.size();) {
      listed = ids.size();
      EXPECT_TRUE(store_
                      ->List(filter, before, page_size,
                             [&](int64_t position, const Record& record) {
                               before = position;
                               ids.push_back(record.job().id());
                               return true;
                             })
                      .ok());
      EXPECT_LE(ids.size() - listed, page_size);
    }
    return ids;
  }

  std::string folder_;
  std::string path_;
  std::optional<TestDatabase> database_;
  std::unique_ptr<Store> store_;
};
INSTANTIATE_TEST_SUITE_P(Sqlite, StoreTest, ::testing::Values(Backend::kSqlite));
INSTANTIATE_TEST_SUITE_P(Postgres, StoreTest, ::testing::Values(Backend::kPostgres));

class SqliteTest : public StoreTest {};
INSTANTIATE_TEST_SUITE_P(Sqlite, SqliteTest, ::testing::Values(Backend::kSqlite));

TEST_P(StoreTest, KeepsWhatWasCommittedAndNothingElse) {
  store_->Insert(QueuedRecord("a"));
  store_->SetDrained("gpu-1", true);
  Commit();
  store_->Insert(QueuedRecord("b"));
  EXPECT_TRUE(Has("b"));
  Reopen();
  EXPECT_TRUE(Has("a"));
  EXPECT_FALSE(Has("b"));
  EXPECT_THAT(store_->DrainedDevices().value(), ElementsAre("gpu-1"));
}

TEST_P(StoreTest, OneFailedWriteUndoesItsWholeTransaction) {
  store_->Insert(QueuedRecord("a"));
  store_->Insert(QueuedRecord("a"));
  store_->Insert(QueuedRecord("b"));
  EXPECT_FALSE(store_->Commit().ok());
  if (database_) Reopen();  // An error ends its session.
  EXPECT_THAT(ListInPages({}, 10), IsEmpty());
  store_->Insert(QueuedRecord("c"));
  Commit();
  EXPECT_THAT(ListInPages({}, 10), ElementsAre("c"));
}

TEST_P(SqliteTest, GoesOnAfterTheDiskRefusedAWrite) {
  store_->Insert(QueuedRecord("a"));
  Commit();
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit none = {0, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &none);
  store_->Insert(QueuedRecord("b"));
  const absl::Status inserted = store_->Commit();
  store_->Touch();
  const absl::Status touched = store_->Commit();
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_FALSE(inserted.ok());
  EXPECT_FALSE(touched.ok());
  store_->Insert(QueuedRecord("c"));
  Commit();
  Reopen();
  EXPECT_THAT(ListInPages({}, 10), ElementsAre("c", "a"));
}

TEST_P(StoreTest, RequestIdsAreTextAndBelongToAUser) {
  const std::string hostile("x'); DROP TABLE jobs; --\0a", 26);
  store_->Insert(QueuedRecord("a", "ann", "", hostile));
  store_->Insert(QueuedRecord("b", "bob", "", hostile));
  Commit();
  EXPECT_EQ(store_->FindRequest("bob", hostile).value().value_or(Record()).job().id(), "b");
  EXPECT_FALSE(store_->FindRequest("bob", hostile.substr(0, 24)).value());
  EXPECT_FALSE(store_->FindRequest("eve", hostile).value());
}

TEST_P(StoreTest, ListsAndTalliesAgreeWithAPlainList) {
  std::mt19937 random(7);
  const std::vector<std::string> users = {"ann", "bob", ""};
  const std::vector<std::string> groups = {"x", "y", ""};
  std::vector<Record> model;  // Newest first.
  for (int change = 0; change < 600; ++change) {
    const auto any = model.begin() + (model.empty() ? 0 : random() % model.size());
    if (model.empty() || random() % 2 == 0) {
      store_->Insert(*model.insert(
          model.begin(),
          QueuedRecord(absl::StrCat(change), users[random() % 2], groups[random() % 3])));
    } else if (random() % 4 == 0) {
      store_->Remove(any->job().id());
      model.erase(any);
    } else {
      any->mutable_job()->set_state(v1::JobState(1 + random() % 6));
      any->mutable_job()->set_output_bytes(random() % 10000);
      store_->Update(*any);
    }
  }
  Commit();

  for (int query = 0; query < 60; ++query) {
    Filter filter = {users[random() % 3], groups[random() % 3]};
    while (random() % 3 != 0) filter.states.push_back(v1::JobState(1 + random() % 6));
    std::vector<std::string> expected;
    Tallies of_user;
    Tallies of_group;
    for (const Record& record : model) {
      const v1::Job& job = record.job();
      if (!filter.user.empty() && job.user() != filter.user) continue;
      ++of_user[job.state()].jobs;
      of_user[job.state()].bytes += ChargedBytes(record);
      if (!filter.group.empty() && job.spec().group() != filter.group) continue;
      ++of_group[job.state()].jobs;
      if (filter.states.empty() || std::ranges::count(filter.states, job.state()) > 0) {
        expected.push_back(job.id());
      }
    }
    EXPECT_EQ(ListInPages(filter, 1 + random() % 20), expected);
    for (const auto& [state, tally] : of_user) {
      EXPECT_EQ(store_->CountJobs(filter.user).value()[state].jobs, tally.jobs);
      EXPECT_EQ(store_->CountJobs(filter.user).value()[state].bytes, tally.bytes);
      if (filter.user.empty() || filter.group.empty()) continue;
      EXPECT_EQ(store_->CountGroup(filter.user, filter.group).value()[state].jobs,
                of_group[state].jobs);
    }
  }
}

TEST_P(StoreTest, ListsUnfinishedJobsOldestFirstAndKnowsWhichHasWaitedLongest) {
  std::vector<std::string> unfinished;
  for (int number = 0; number < 1500; ++number) {
    Record record = QueuedRecord(absl::StrCat(number), "ann", std::string(50, 'g'));
    record.mutable_job()->set_state(number % 4 == 3 ? v1::JOB_STATE_FAILED
                                                    : kUnfinishedStates[number % 4]);
    record.mutable_state_time()->set_seconds(std::abs(number - 400));
    store_->Insert(record);
    if (number % 4 != 3) unfinished.push_back(record.job().id());
  }
  Commit();
  std::vector<std::string> listed;
  EXPECT_TRUE(store_
                  ->ListUnfinished([&](int64_t, const Record& record) {
                    listed.push_back(record.job().id());
                    return true;
                  })
                  .ok());
  EXPECT_EQ(listed, unfinished);
  EXPECT_EQ(store_->Oldest(v1::JOB_STATE_QUEUED).value().value_or(Store::Dated()).id, "400");
  EXPECT_FALSE(store_->Oldest(v1::JOB_STATE_CANCELLED).value());
}

TEST_P(StoreTest, ReadsFramesInPagesAndKnowsTheirSegments) {
  store_->Insert(QueuedRecord("a"));
  for (int index = 0; index < 5; ++index)
    store_->AddFrame("a", MakeFrame(index, index < 3 ? "p" : "q"));
  Commit();
  EXPECT_EQ(store_->ReadFrames("a", 1, 3, 1000).value().back().frame().index(), 3);
  EXPECT_EQ(store_->ReadFrames("a", 1, 3, 1).value().size(), 1);
  EXPECT_THAT(store_->Segments("a").value(), ElementsAre(Pair("p", 300), Pair("q", 500)));
}

TEST_P(StoreTest, AJobInTheRowOfARemovedOneInheritsNothing) {
  store_->Insert(QueuedRecord("a"));
  store_->SetOrigin("a", {});
  store_->AddFrame("a", MakeFrame(0, "p"));
  EXPECT_TRUE(store_->FindOrigin("a").value());
  store_->Remove("a");
  store_->Insert(QueuedRecord("b"));
  Commit();
  EXPECT_FALSE(store_->FindOrigin("b").value());
  EXPECT_FALSE(store_->ReadFrames("b", 0, 1, 1).ok());
  EXPECT_THAT(store_->Segments("b").value(), IsEmpty());
}

TEST_P(StoreTest, NeverServesADamagedFrameOrSkipsAMissingOne) {
  store_->Insert(QueuedRecord("a"));
  for (int index = 0; index < 6; ++index) store_->AddFrame("a", MakeFrame(index, "p"));
  Commit();
  Tamper("UPDATE frames SET frame = '' WHERE number = 2");
  Tamper("DELETE FROM frames WHERE number = 4");
  Reopen();
  EXPECT_EQ(store_->ReadFrames("a", 0, 9, 1000).value().size(), 2);
  EXPECT_TRUE(absl::IsDataLoss(store_->ReadFrames("a", 2, 9, 1000).status()));
  EXPECT_EQ(store_->ReadFrames("a", 3, 9, 1000).value().size(), 1);
  EXPECT_TRUE(absl::IsDataLoss(store_->ReadFrames("a", 4, 9, 1000).status()));
}

TEST_P(StoreTest, ADamagedJobHidesNoOther) {
  for (const char* id : {"a", "b", "c"}) store_->Insert(QueuedRecord(id));
  Commit();
  Tamper("UPDATE jobs SET record = 'not a record' WHERE id = 'b'");
  Reopen();
  EXPECT_TRUE(absl::IsDataLoss(store_->Find("b").status()));
  EXPECT_THAT(ListInPages({}, 10), ElementsAre("c", "a"));
}

TEST_P(SqliteTest, RefusesANewerOrForeignFileUntouched) {
  for (const auto& [script, message] : {std::pair("PRAGMA user_version = 2", "newer Orrery"),
                                        {"PRAGMA application_id = 5", "another program"}}) {
    Tamper(script);
    const std::string before = ReadFile(path_).value();
    EXPECT_THAT(std::string(OpenSqliteStore(path_).status().message()), HasSubstr(message));
    EXPECT_TRUE(ReadFile(path_).value() == before);
  }
}

TEST(LoopTest, WritersShareCommitsAndReadersSeeOnlyCommittedWrites) {
  constexpr int kWriters = 16;
  constexpr int kWritesEach = 20;
  int written = 0;
  std::atomic<int> committed = 0;
  int commits = 0;
  Loop loop(absl::InfiniteDuration());
  loop.Start([&] {
    absl::SleepFor(absl::Milliseconds(1));  // The sync, during which callers gather.
    commits += committed.exchange(written) != written;
    return Loop::Settled{absl::OkStatus(), absl::InfiniteDuration()};
  });
  std::vector<std::thread> writers(kWriters);
  for (std::thread& writer : writers) {
    writer = std::thread([&] {
      for (int write = 0; write < kWritesEach; ++write) {
        int mine = 0;
        EXPECT_TRUE(loop.Write([&] { mine = ++written; }).ok());
        EXPECT_GE(committed, mine);
        EXPECT_TRUE(loop.Read([&] { EXPECT_EQ(committed, written); }).ok());
      }
    });
  }
  for (std::thread& writer : writers) writer.join();
  loop.Stop();
  EXPECT_EQ(written, kWriters * kWritesEach);
  EXPECT_LT(commits, written);
}

TEST(LoopTest, AWriterHearsOfAFailedCommit) {
  Loop loop(absl::InfiniteDuration());
  loop.Start([] { return Loop::Settled{absl::ResourceExhaustedError("full"), absl::Hours(1)}; });
  EXPECT_TRUE(absl::IsResourceExhausted(loop.Write([] {})));
}

TEST(LoopTest, CallersLeaveATurnThatIsStuckAndTheirTasksNeverRun) {
  absl::Notification stuck;
  absl::Notification freed;
  Loop loop(absl::Milliseconds(50));
  loop.Start([&] {
    if (!stuck.HasBeenNotified()) stuck.Notify();
    freed.WaitForNotification();
    return Loop::Settled{absl::OkStatus(), absl::Hours(1)};
  });
  stuck.WaitForNotification();
  EXPECT_TRUE(absl::IsUnavailable(loop.Write([] { ADD_FAILURE(); })));
  EXPECT_TRUE(absl::IsUnavailable(loop.Read([] { ADD_FAILURE(); })));
  freed.Notify();
  while (!loop.Write([] {}).ok()) absl::SleepFor(absl::Milliseconds(1));
}

}  // namespace
}  // namespace orrery::jobs
