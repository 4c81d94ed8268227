// Two servers' sessions on one PostgreSQL store.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/unit/jobs/database.h"

namespace orrery::jobs {
namespace {

constexpr absl::Duration kLongLease = absl::Hours(1);

class SharingTest : public ::testing::Test {
 protected:
  std::unique_ptr<PostgresStore> Joined(const std::string& name) {
    auto store = database_.OpenStore().value();
    EXPECT_TRUE(store->SkipNews().ok());
    EXPECT_TRUE(store->Join(name, kLongLease).ok());
    return store;
  }
  static void Commit(PostgresStore& store) { ASSERT_EQ(store.Commit(), absl::OkStatus()); }
  // A job that `a_` runs.
  Record Owned(const std::string& id) {
    Record record = QueuedRecord(id);
    record.set_owner(a_->lease());
    record.mutable_job()->set_state(v1::JOB_STATE_RUNNING);
    record.mutable_job()->add_placements();
    a_->Insert(record);
    Commit(*a_);
    return record;
  }
  static std::multiset<std::string> Changed(PostgresStore& store) {
    std::multiset<std::string> ids;
    const PostgresStore::News news = store.ReadNews().value();
    for (const auto& change : news.changes) ids.insert(change.id + (change.waiting ? "+" : "-"));
    return ids;
  }

  TestDatabase database_;
  std::unique_ptr<PostgresStore> a_ = Joined("a");
  std::unique_ptr<PostgresStore> b_ = Joined("b");
};

TEST_F(SharingTest, ALockIsOneServersAndTheOtherDoesNotWait) {
  a_->Insert(QueuedRecord("free"));
  Owned("owned");
  EXPECT_TRUE(a_->Lock("free").value());
  EXPECT_TRUE(a_->LockName("ann").value());
  EXPECT_FALSE(b_->Lock("free").value());
  EXPECT_FALSE(b_->LockName("ann").value());
  EXPECT_TRUE(b_->LockName("bob").value());
  Commit(*a_);
  EXPECT_TRUE(b_->Lock("free").value());
  EXPECT_TRUE(b_->LockName("ann").value());
  EXPECT_FALSE(b_->Lock("owned").value());
  EXPECT_EQ(b_->DevicesElsewhere().value()["ann"], 1);
  EXPECT_TRUE(a_->DevicesElsewhere().value().empty());
}

TEST_F(SharingTest, AFormerOwnerCanWriteNothing) {
  Record record = Owned("x");
  EXPECT_FALSE(b_->EndLease(a_->lease()).value());
  Commit(*b_);
  ASSERT_TRUE(a_->Renew(absl::ZeroDuration(), {}).value());
  EXPECT_TRUE(b_->Members().value().front().expired);
  EXPECT_EQ(b_->EndLease(a_->lease()).value().value_or(std::vector<Record>()).size(), 1);
  Commit(*b_);

  EXPECT_FALSE(a_->Renew(kLongLease, {}).value());
  a_->AddFrame("x", {});
  record.mutable_job()->set_frame_count(1);
  a_->Update(record);
  EXPECT_THAT(std::string(a_->Commit().message()), ::testing::HasSubstr("lease has run out"));
  EXPECT_EQ(b_->Find("x").value().value_or(record).job().frame_count(), 0);
  EXPECT_FALSE(b_->ReadFrames("x", 0, 1, 1).ok());
}

TEST_F(SharingTest, AServerFrozenInATransactionLosesItWithItsLease) {
  Owned("x");
  ASSERT_TRUE(a_->Renew(absl::ZeroDuration(), {}).value());
  ASSERT_TRUE(a_->LockName("ann").value());
  a_->Remove("x");
  ASSERT_FALSE(a_->Find("x").value());
  while (!b_->EndLease(a_->lease()).value()) Commit(*b_);
  EXPECT_TRUE(b_->Find("x").value());
  Commit(*b_);
  EXPECT_FALSE(a_->Commit().ok());
  while (!b_->LockName("ann").value()) absl::SleepFor(absl::Milliseconds(1));
}

TEST_F(SharingTest, ALeaseRunsAnewWhenTheDatabaseStarts) {
  database_.Execute(
      "UPDATE servers SET renewed = renewed - interval '2 hours', "
      "expires = expires - interval '2 hours'");
  EXPECT_FALSE(b_->Members().value().front().expired);
  ASSERT_EQ(a_->Resign(), absl::OkStatus());
  EXPECT_TRUE(b_->Members().value().front().expired);
}

TEST_F(SharingTest, ALargePoolSendsNoHints) {
  postgres::Connection& listener = b_->connection();
  ASSERT_TRUE(listener.Run(absl::StrCat("LISTEN ", kHintChannel)).ok());
  const auto hints_of_a_commit = [&](const std::string& id) {
    EXPECT_TRUE(a_->Members().ok());
    Owned(id);
    database_.Execute(absl::StrCat("NOTIFY ", kHintChannel, ", 'last'"));
    std::vector<std::string> hints;
    while (hints.empty() || hints.back() != "last") {
      std::ranges::move(listener.Notifications(kLongLease).value(), std::back_inserter(hints));
    }
    return hints.size() - 1;
  };
  EXPECT_EQ(hints_of_a_commit("x"), 1);
  database_.Execute(
      "INSERT INTO servers (name, backend, renewed, expires, presence) "
      "SELECT '', 1, now(), now(), '' FROM generate_series(1, 24)");
  EXPECT_EQ(hints_of_a_commit("y"), 0);
  EXPECT_THAT(Changed(*b_), ::testing::ElementsAre("x-", "y-"));
}

TEST_F(SharingTest, NewsComesOnceWhateverTheOrderOfCommits) {
  std::mt19937 random(3);
  std::vector<std::pair<std::unique_ptr<PostgresStore>, std::multiset<std::string>>> writers;
  for (const char* name : {"c", "d", "e"}) writers.emplace_back().first = Joined(name);
  std::multiset<std::string> committed;
  for (int step = 0; step < 300; ++step) {
    auto& [writer, pending] = writers[random() % writers.size()];
    if (const auto choice = random() % 4; choice == 0) {
      Commit(*writer);
      committed.merge(pending);
    } else if (choice == 1) {
      EXPECT_EQ(Changed(*a_), std::exchange(committed, {}));
    } else {
      writer->Insert(QueuedRecord(absl::StrCat(step)));
      ASSERT_TRUE(writer->Find(absl::StrCat(step)).value());  // That sends it.
      pending.insert(absl::StrCat(step, "+"));
    }
  }
}

TEST_F(SharingTest, NewsTellsOfOwnersWishesAndRemovals) {
  const Record record = Owned("x");
  EXPECT_TRUE(Changed(*a_).empty());
  EXPECT_THAT(Changed(*b_), ::testing::ElementsAre("x-"));
  for (int ask = 0; ask < 2; ++ask) {
    b_->Ask(record, v1::JOB_STATE_PAUSED, "why");
    Commit(*b_);
  }
  const auto wishes = a_->ReadNews().value().wishes;
  ASSERT_EQ(wishes.size(), 1);
  EXPECT_EQ(wishes[0].state, v1::JOB_STATE_PAUSED);
  EXPECT_EQ(wishes[0].reason, "why");
  database_.Execute("UPDATE notices SET posted = posted - interval '1 minute'");
  b_->Ask(record, v1::JOB_STATE_PAUSED, "why");
  Commit(*b_);
  EXPECT_EQ(a_->ReadNews().value().wishes.size(), 1) << "the first may have been lost in a gap";
  a_->Remove("x");
  Commit(*a_);
  EXPECT_THAT(Changed(*b_), ::testing::ElementsAre("x-"));
}

TEST_F(SharingTest, UsageAddsUpAndDecaysOnTheDatabasesClock) {
  const std::string odd = "a, b'\\";
  ASSERT_TRUE(a_->ShareUsage({{"ann", 6}, {odd, 1}}, kLongLease).ok());
  database_.Execute("UPDATE usage SET at = at - interval '1 hour'");
  auto usage = b_->ShareUsage({{"ann", 2}}, kLongLease).value();
  EXPECT_NEAR(usage["ann"], 5, 0.1);
  EXPECT_NEAR(usage[odd], 0.5, 0.01);
}

TEST_F(SharingTest, PruningDropsWhatIsLeftOverAndKeepsTheTallies) {
  for (const char* id : {"x", "y", "z"}) a_->Insert(QueuedRecord(id));
  Commit(*a_);
  database_.Execute(
      "INSERT INTO frames SELECT position, n, 0, '' FROM jobs, generate_series(0, 11500) AS n "
      "WHERE id = 'x' OR id = 'y' AND n < 7");
  a_.reset();
  b_->Remove("x");
  Commit(*b_);
  EXPECT_EQ(database_.Integer("SELECT count(*) FROM frames"), 10508);
  while (database_.Integer("SELECT (SELECT count(*) FROM purges) + count(*) FROM tallies") > 1) {
    ASSERT_EQ(b_->Prune(kLongLease), absl::OkStatus());
  }
  EXPECT_EQ(database_.Integer("SELECT count(*) FROM frames"), 7);
  EXPECT_EQ(b_->CountJobs("ann").value()[v1::JOB_STATE_QUEUED].jobs, 2);
}

TEST(PostgresAddress, NeverRepeatsAPassword) {
  EXPECT_EQ(postgres::Address::Parse("postgresql://u:s3cret@h:1/d?password=s3cret").value().name(),
            "postgresql://u@h:1/d");
  for (const char* url : {"postgresql://u:a@s3cret@h/d", "postgresql://u:s3cret/a@h/d",
                          "postgresql://u:s3cret%zz@h/d", "mysql://u:s3cret@h/d", "s3cret"}) {
    const absl::Status status = postgres::Address::Parse(url).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << url;
    EXPECT_THAT(std::string(status.message()), ::testing::Not(::testing::HasSubstr("s3cret")));
  }
}

}  // namespace
}  // namespace orrery::jobs
