// The flags of orrery-server, and what they come to.
#ifndef ORRERY_SERVER_MAIN_SETTINGS_H_
#define ORRERY_SERVER_MAIN_SETTINGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/log.h"
#include "server/access/authenticator.h"
#include "server/access/security.h"
#include "server/api/limits.h"
#include "server/jobs/options.h"
#include "server/main/command_line.h"

namespace orrery::server {

struct Settings {
  std::string listen;
  std::string metrics_listen;  // Empty is off.
  std::string address_file;
  bool is_private = false;
  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kText;
  access::Security security;
  access::Quota default_quota;
  api::Limits limits;
  jobs::Options jobs;
  bool default_data_dir = false;
  bool admin = false;  // For add-token.
};

std::vector<FlagGroup> FlagGroups();

// From the flags as they are now. Errors are INVALID_ARGUMENT, and name the flag.
absl::StatusOr<Settings> ReadSettings();

}  // namespace orrery::server

#endif  // ORRERY_SERVER_MAIN_SETTINGS_H_
