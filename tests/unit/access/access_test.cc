#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/log.h"
#include "gmock/gmock.h"
#include "server/access/authenticator.h"
#include "server/access/security.h"
#include "server/access/users_file.h"

namespace orrery::access {
namespace {

using testing::HasSubstr;
using testing::Not;

class Users : public testing::Test {
 protected:
  Users() { std::filesystem::create_directories(folder_); }
  ~Users() override { std::filesystem::remove_all(folder_); }

  std::unique_ptr<Authenticator> Open(bool certificates = false) {
    return Authenticator::Create({path_, certificates, {.max_streams = 7}}).value();
  }
  static Credentials Bearer(const NewToken& token) { return {"Bearer " + token.secret}; }

  const std::filesystem::path folder_ = absl::StrCat(testing::TempDir(), "users", getpid());
  const std::filesystem::path path_ = folder_ / "users.json";
};

TEST_F(Users, TokensAreStoredHashedAndTakeEffectAtOnce) {
  const NewToken ann = AddToken(path_, "ann", true).value();
  const auto authenticator = Open();
  const NewToken bob = AddToken(path_, "bob", false).value();
  EXPECT_THAT(ReadFile(path_).value(), Not(HasSubstr(bob.secret.substr(7))));
  EXPECT_TRUE(authenticator->Authenticate(Bearer(ann)).value().admin);
  Credentials claims_ann = Bearer(bob);
  claims_ann.claimed_user = "ann";
  const Identity identity = authenticator->Authenticate(claims_ann).value();
  EXPECT_EQ(identity.user, "bob");
  EXPECT_FALSE(identity.admin);

  EXPECT_EQ(RevokeTokens(path_, bob.id).value(), 1);
  EXPECT_TRUE(absl::IsUnauthenticated(authenticator->Authenticate(Bearer(bob)).status()));
  EXPECT_FALSE(RevokeTokens(path_, "bob").ok());
  EXPECT_TRUE(authenticator->Authenticate(Bearer(ann)).ok());
}

TEST_F(Users, NothingButATokenWillDo) {
  const NewToken token = AddToken(path_, "ann", false).value();
  const auto authenticator = Open();
  for (const Credentials& credentials :
       std::vector<Credentials>{{},
                                {""},
                                {"Bearer "},
                                {token.secret},
                                {"Basic " + token.secret},
                                {"Bearer " + HashToken(token.secret)},
                                {"Bearer " + token.id},
                                {.certificate_name = "ann"},
                                {.claimed_user = "ann"}}) {
    const absl::Status status = authenticator->Authenticate(credentials).status();
    EXPECT_TRUE(absl::IsUnauthenticated(status));
    EXPECT_THAT(status.ToString(), Not(HasSubstr(token.secret)));
  }
}

TEST_F(Users, ABrokenFileIsRefusedAtStartAndPassedOverLater) {
  const NewToken token = AddToken(path_, "ann", false).value();
  const auto authenticator = Open();
  for (const char* json :
       {"", "{", R"({"version":2})", R"({"version":1,"users":[{"name":"a","admn":true}]})",
        R"({"version":1,"users":[{"name":"a"},{"name":"a"}]})",
        R"({"version":1,"users":[{"name":"a","quota":{"max_streams":-1}}]})",
        R"({"version":1,"users":[{"name":"a","tokens":[{"sha256":"plain"}]}]})"}) {
    ASSERT_TRUE(ReplaceFile(path_, json).ok());
    EXPECT_FALSE(Authenticator::Create({path_}).ok()) << json;
    EXPECT_FALSE(AddToken(path_, "bob", false).ok()) << json;
    EXPECT_TRUE(authenticator->Authenticate(Bearer(token)).ok()) << json;
  }
}

TEST_F(Users, CertificatesNameUsersWhoseQuotasOverrideTheDefault) {
  ASSERT_TRUE(ReplaceFile(path_, R"({"version": 1, "users": [
      {"name": "ann", "admin": true, "quota": {"max_streams": 0, "max_devices": 2}}]})")
                  .ok());
  const auto authenticator = Open(true);
  const Identity ann = authenticator->Authenticate({.certificate_name = "ann"}).value();
  EXPECT_TRUE(ann.admin);
  EXPECT_EQ(ann.quota.max_streams, 0);
  EXPECT_EQ(authenticator->QuotaOf("ann").max_devices, 2);
  const Identity bob = authenticator->Authenticate({.certificate_name = "bob"}).value();
  EXPECT_FALSE(bob.admin);
  EXPECT_EQ(bob.quota.max_streams, 7);
  EXPECT_FALSE(authenticator->Authenticate({.claimed_user = "ann"}).ok());
}

TEST_F(Users, EditsAtTheSameTimeAreAllKept) {
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_TRUE(AddToken(path_, "ann", false).ok()); });
  }
  threads.clear();
  EXPECT_EQ(RevokeTokens(path_, "ann").value(), 8);
}

TEST(UserNames, AreShortPrintableUtf8) {
  for (const std::string& name :
       {std::string("zoë o'n\"eil"), {"LAB\\nina"}, std::string(256, 'a')}) {
    EXPECT_TRUE(CheckUserName(name).ok()) << name;
  }
  for (const std::string& name :
       {std::string(), {"a\n"}, {"\x1b[2J"}, {"\xff"}, {"\xc3\\\xa9"}, std::string(257, 'a')}) {
    EXPECT_FALSE(CheckUserName(name).ok()) << Quoted(name);
  }
}

// Nothing here opens a socket.
TEST(Listening, BeyondLoopbackNeedsAuthenticationAndEncryptionOrAFlag) {
  const auto check = [](const char* address, const Security& security) {
    return CheckSecurity(security, Address::Parse(address, "--listen").value()).ToString();
  };
  for (const char* local : {"127.0.0.1:1", "127.1.2.3:0", "[::1]:1", "localhost:1", "unix:a"}) {
    EXPECT_EQ(check(local, {}), "OK");
    EXPECT_EQ(check(local, {.users_file = "f"}), "OK");
  }
  for (const char* open : {"0.0.0.0:1", "[::]:1", "0:1", "[::ffff:0.0.0.0]:1"}) {
    EXPECT_THAT(check(open, {}), HasSubstr("--allow-unauthenticated"));
    EXPECT_EQ(check(open, {.allow_unauthenticated = true}), "OK");
    EXPECT_THAT(check(open, {.users_file = "f", .allow_unauthenticated = true}),
                HasSubstr("--allow-plaintext-tokens"));
    EXPECT_EQ(check(open, {.users_file = "f", .allow_plaintext_tokens = true}), "OK");
  }
  for (const char* bad : {"", "50051", ":1", "127.0.0.1:", "127.0.0.1:65536", "unix:"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Address::Parse(bad, "--listen").status())) << bad;
  }
}

TEST(Log, OutsideTextStaysInItsField) {
  const std::string name = "é\"\n\x1b\xff\xc2\x9b x=1";
  const auto line = [&](LogFormat format) {
    return FormatLogLine(format, absl::UnixEpoch(), LogLevel::kWarning, "news",
                         {{"name", name}, {"count", 3}, {"error", HUGE_VAL}});
  };
  EXPECT_EQ(
      line(LogFormat::kText),
      R"(1970-01-01T00:00:00.000Z warning: news name="é\"\n\u001b\ufffd\u009b x=1" count=3 error=inf)");
  EXPECT_EQ(line(LogFormat::kJson),
            R"({"time":"1970-01-01T00:00:00.000Z","level":"warning","message":"news",)"
            R"("name":"é\"\n\u001b\ufffd\u009b x=1","count":3,"error":"inf"})");
  EXPECT_EQ(Quoted("ééé", 3), "\"éé...\"");
}

}  // namespace
}  // namespace orrery::access
