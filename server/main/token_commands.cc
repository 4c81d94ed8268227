#include "server/main/token_commands.h"

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/log.h"
#include "base/status_macros.h"
#include "server/access/users_file.h"

namespace orrery::server {
namespace {

absl::Status ListUsers(const std::string& path) {
  ASSIGN_OR_RETURN(const access::UsersFile file, access::ReadUsersFile(path));
  for (const access::User& user : file.users()) {
    absl::PrintF("%s%s\n", user.name(), user.admin() ? " (administrator)" : "");
    for (const access::Token& token : user.tokens()) {
      absl::PrintF("  token %s, made %s\n", Quoted(token.id()), Quoted(token.created()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunTokenCommand(const std::vector<std::string>& words, const Settings& settings) {
  const std::string& command = words[0];
  const bool lists = command == "list-users";
  if (!lists && command != "add-token" && command != "revoke-token") {
    return absl::InvalidArgumentError("unknown command " + Quoted(command));
  }
  const std::string& path = settings.security.users_file;
  if (words.size() != (lists ? 1 : 2) || path.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(command, " takes ", lists ? "" : "one name and ", "--users-file FILE"));
  }
  if (lists) return ListUsers(path);
  if (command == "revoke-token") {
    ASSIGN_OR_RETURN(const int count, access::RevokeTokens(path, words[1]));
    absl::FPrintF(stderr, "Revoked %d token%s.\n", count, count == 1 ? "" : "s");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const access::NewToken token, access::AddToken(path, words[1], settings.admin));
  absl::FPrintF(stderr, "Made token %s for %s. It cannot be shown again.\n", token.id, words[1]);
  if (absl::PrintF("%s\n", token.secret) < 0 || std::fflush(stdout) != 0) {
    return absl::UnavailableError("cannot print the token; revoke it and make another");
  }
  return absl::OkStatus();
}

}  // namespace orrery::server
