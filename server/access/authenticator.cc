#include "server/access/authenticator.h"

#include <sys/stat.h>

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/access/users_file.h"

namespace orrery::access {
namespace {

Quota Override(Quota quota, const QuotaOverrides& with) {
  if (with.has_max_queued_jobs()) quota.max_queued_jobs = with.max_queued_jobs();
  if (with.has_max_stored_bytes()) quota.max_stored_bytes = with.max_stored_bytes();
  if (with.has_max_devices()) quota.max_devices = with.max_devices();
  if (with.has_max_streams()) quota.max_streams = with.max_streams();
  return quota;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Authenticator>> Authenticator::Create(Options options) {
  std::unique_ptr<Authenticator> authenticator(new Authenticator(std::move(options)));
  const absl::Status status = authenticator->Refresh();
  if (absl::IsNotFound(status)) {
    return absl::NotFoundError(absl::StrCat(
        status.message(), "; make it with `orrery-server add-token USER --users-file FILE`"));
  }
  RETURN_IF_ERROR(status);
  return authenticator;
}

absl::Status Authenticator::Refresh() {
  if (options_.users_file.empty()) return absl::OkStatus();
  const absl::MutexLock refresh_lock(&refresh_mutex_);
  struct stat info = {};
  stat(options_.users_file.c_str(), &info);  // A failure shows when the file is read.
  const Stamp stamp = {static_cast<int64_t>(info.st_ino), info.st_size, info.st_ctim.tv_sec,
                       info.st_ctim.tv_nsec};
  const std::optional<Stamp> previous = std::exchange(stamp_, stamp);
  if (previous == stamp) return absl::OkStatus();

  absl::StatusOr<UsersFile> file = ReadUsersFile(options_.users_file);
  if (!file.ok()) {
    // Only a file that is wrong in itself need not be tried again; a lack of descriptors may pass.
    if (!absl::IsInvalidArgument(file.status()) && !absl::IsNotFound(file.status())) stamp_.reset();
    return file.status();
  }
  Directory directory;
  for (const User& user : file->users()) {
    directory.users[user.name()] = {user.name(), user.admin(),
                                    Override(options_.default_quota, user.quota())};
    for (const Token& token : user.tokens()) directory.user_by_hash[token.sha256()] = user.name();
  }
  LogInfo("read the users file",
          {{"users", directory.users.size()}, {"tokens", directory.user_by_hash.size()}});
  const absl::MutexLock lock(&mutex_);
  directory_ = std::move(directory);
  return absl::OkStatus();
}

absl::StatusOr<Identity> Authenticator::Authenticate(const Credentials& credentials) {
  if (options_.users_file.empty() && !options_.client_certificates) {
    std::string user = credentials.claimed_user.value_or("");
    if (user.empty()) user = "local";
    RETURN_IF_ERROR(CheckUserName(user));
    return Identity{std::move(user), true, options_.default_quota};
  }
  if (const absl::Status status = Refresh(); !status.ok()) {
    LogError("the users file is unusable, so its last good version holds", {{"cause", status}});
  }
  if (credentials.authorization) {
    constexpr absl::string_view kScheme = "Bearer ";
    const absl::string_view header = *credentials.authorization;
    if (!absl::StartsWithIgnoreCase(header, kScheme)) {
      return absl::UnauthenticatedError("send the token as `authorization: Bearer TOKEN`");
    }
    // The time of a look-up by hash says nothing of use about any token.
    const std::string hash =
        HashToken(std::string(absl::StripAsciiWhitespace(header.substr(kScheme.size()))));
    const absl::ReaderMutexLock lock(&mutex_);
    const auto found = directory_.user_by_hash.find(hash);
    if (found != directory_.user_by_hash.end()) return directory_.users.at(found->second);
    return absl::UnauthenticatedError(
        "the token is unknown or revoked; ask the server's operator for a new one");
  }
  if (!options_.client_certificates) {
    return absl::UnauthenticatedError("this server needs a token; ask its operator for one");
  }
  const std::string name = credentials.certificate_name.value_or("");
  if (!CheckUserName(name).ok()) {
    return absl::UnauthenticatedError(
        "the client certificate must have the user's name as its one common name (CN)");
  }
  return Find(name);
}

Quota Authenticator::QuotaOf(const std::string& user) const { return Find(user).quota; }

Identity Authenticator::Find(const std::string& user) const {
  const absl::ReaderMutexLock lock(&mutex_);
  const auto found = directory_.users.find(user);
  if (found != directory_.users.end()) return found->second;
  return {user, false, options_.default_quota};
}

}  // namespace orrery::access
