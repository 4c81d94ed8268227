#include "server/access/users_file.h"

#include <fcntl.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <sys/file.h>

#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "google/protobuf/util/json_util.h"

namespace orrery::access {
namespace {

constexpr int kFormatVersion = 1;
constexpr size_t kMaxNameBytes = 256;

absl::StatusOr<std::string> RandomHex(int bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), bytes) != 1) {
    return absl::InternalError("the system gave no random bytes");
  }
  return absl::BytesToHexString(random);
}

absl::Status Check(const UsersFile& file) {
  if (file.version() != kFormatVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat("version is ", file.version(), ", and this server reads ", kFormatVersion));
  }
  absl::flat_hash_set<std::string> names;
  absl::flat_hash_set<std::string> hashes;
  for (const User& user : file.users()) {
    RETURN_IF_ERROR(CheckUserName(user.name()));
    const auto wrong = [&](const char* what) {
      return absl::InvalidArgumentError(absl::StrCat("user ", Quoted(user.name()), " ", what));
    };
    if (!names.insert(user.name()).second) return wrong("is listed twice");
    const QuotaOverrides& quota = user.quota();
    if (std::min({quota.max_queued_jobs(), quota.max_stored_bytes(), quota.max_devices(),
                  quota.max_streams()}) < 0) {
      return wrong("has a negative quota; 0 is no bound");
    }
    for (const Token& token : user.tokens()) {
      if (token.sha256().size() != size_t{2} * SHA256_DIGEST_LENGTH ||
          token.sha256().find_first_not_of("0123456789abcdef") != std::string::npos) {
        return wrong("has a sha256 that is not 64 hexadecimal digits; use add-token");
      }
      if (!hashes.insert(token.sha256()).second) return wrong("has a token that is listed twice");
    }
  }
  return absl::OkStatus();
}

absl::Status Edit(const std::filesystem::path& path,
                  const std::function<absl::Status(UsersFile&)>& change) {
  // The folder is locked, since the file itself is replaced.
  ASSIGN_OR_RETURN(const File folder,
                   File::Open(path.has_parent_path() ? path.parent_path() : ".", O_DIRECTORY));
  if (flock(folder.descriptor(), LOCK_EX) != 0) return FileError("lock", folder.path());
  absl::StatusOr<UsersFile> file = ReadUsersFile(path);
  if (absl::IsNotFound(file.status())) file.emplace().set_version(kFormatVersion);
  RETURN_IF_ERROR(file.status());
  RETURN_IF_ERROR(change(*file));
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = options.preserve_proto_field_names = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(*file, &json, options).ok()) {
    return absl::InternalError("cannot print the users as JSON");
  }
  return ReplaceFile(path, json);
}

}  // namespace

absl::Status CheckUserName(const std::string& name) {
  std::string plain = name;
  std::ranges::replace_if(
      plain, [](char c) { return c == '\\' || c == '"'; }, '_');
  if (name.empty() || name.size() > kMaxNameBytes ||
      absl::StrContains(Quoted(plain, kMaxNameBytes), '\\')) {
    return absl::InvalidArgumentError(absl::StrCat("the user name ", Quoted(name), " must be 1 to ",
                                                   kMaxNameBytes,
                                                   " bytes of UTF-8 without control characters"));
  }
  return absl::OkStatus();
}

std::string HashToken(const std::string& token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

absl::StatusOr<UsersFile> ReadUsersFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string json, ReadFile(path));
  UsersFile file;
  std::string error;
  if (const auto parsed = google::protobuf::util::JsonStringToMessage(json, &file); !parsed.ok()) {
    // Later lines quote the file, into which someone may have pasted a token.
    error = std::string(parsed.message());
    error = absl::StrCat("not a users file: ", error.substr(0, error.find('\n')));
  } else if (const absl::Status status = Check(file); !status.ok()) {
    error = std::string(status.message());
  } else {
    return file;
  }
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ": ", error));
}

absl::StatusOr<NewToken> AddToken(const std::filesystem::path& path, const std::string& user,
                                  bool admin) {
  RETURN_IF_ERROR(CheckUserName(user));
  NewToken made;
  ASSIGN_OR_RETURN(made.id, RandomHex(6));
  ASSIGN_OR_RETURN(const std::string secret, RandomHex(32));
  made.secret = "orrery_" + secret;
  RETURN_IF_ERROR(Edit(path, [&](UsersFile& file) {
    const auto found = std::ranges::find(*file.mutable_users(), user, &User::name);
    User& entry = found == file.mutable_users()->end() ? *file.add_users() : *found;
    entry.set_name(user);
    if (admin) entry.set_admin(true);
    Token& token = *entry.add_tokens();
    token.set_id(made.id);
    token.set_sha256(HashToken(made.secret));
    token.set_created(absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()));
    return absl::OkStatus();
  }));
  return made;
}

absl::StatusOr<int> RevokeTokens(const std::filesystem::path& path, const std::string& id_or_user) {
  int revoked = 0;
  RETURN_IF_ERROR(Edit(path, [&](UsersFile& file) {
    for (User& user : *file.mutable_users()) {
      for (int i = user.tokens_size() - 1; i >= 0; --i) {
        if (user.name() != id_or_user && user.tokens(i).id() != id_or_user) continue;
        user.mutable_tokens()->DeleteSubrange(i, 1);
        ++revoked;
      }
    }
    if (revoked > 0) return absl::OkStatus();
    // The argument is not repeated: it may be the token itself.
    return absl::InvalidArgumentError(absl::StrCat(
        path.string(), " has no token with that id or user; list-users shows those it has"));
  }));
  return revoked;
}

}  // namespace orrery::access
