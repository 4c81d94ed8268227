// The subcommands that edit the users file.
#ifndef ORRERY_SERVER_MAIN_TOKEN_COMMANDS_H_
#define ORRERY_SERVER_MAIN_TOKEN_COMMANDS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/main/settings.h"

namespace orrery::server {

// `words` is the subcommand and its arguments. Bad usage is INVALID_ARGUMENT.
absl::Status RunTokenCommand(const std::vector<std::string>& words, const Settings& settings);

}  // namespace orrery::server

#endif  // ORRERY_SERVER_MAIN_TOKEN_COMMANDS_H_
