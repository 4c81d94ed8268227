// Reads and edits the file of users, their hashed tokens and their quotas.
#ifndef ORRERY_SERVER_ACCESS_USERS_FILE_H_
#define ORRERY_SERVER_ACCESS_USERS_FILE_H_

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/access/users.pb.h"

namespace orrery::access {

// From 1 to 256 bytes of UTF-8, without control characters.
absl::Status CheckUserName(const std::string& name);

// A token holds 256 random bits, so a fast hash with no salt is enough.
std::string HashToken(const std::string& token);

absl::StatusOr<UsersFile> ReadUsersFile(const std::filesystem::path& path);

// Edits take turns, also between processes, and replace the file atomically.

struct NewToken {
  std::string id;
  std::string secret;  // Stored nowhere.
};
// Adds the file and the user if they are missing. `admin` false leaves the user's rights alone.
absl::StatusOr<NewToken> AddToken(const std::filesystem::path& path, const std::string& user,
                                  bool admin);

// Removes the token with this id, or all those of the user with this name. Returns how many.
absl::StatusOr<int> RevokeTokens(const std::filesystem::path& path, const std::string& id_or_user);

}  // namespace orrery::access

#endif  // ORRERY_SERVER_ACCESS_USERS_FILE_H_
