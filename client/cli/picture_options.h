// The options of `render` that shape a picture.
#ifndef ORRERY_CLIENT_CLI_PICTURE_OPTIONS_H_
#define ORRERY_CLIENT_CLI_PICTURE_OPTIONS_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/render/options.h"

namespace orrery::cli {

struct PictureOption {
  const char* name;
  const char* value_name;
  const char* help;
  absl::Status (*set)(const std::string& text, render::Options& options);
};

std::span<const PictureOption> PictureOptions();

// Errors are INVALID_ARGUMENT and name the flag.
absl::StatusOr<render::Options> ParsePictureOptions(const Settings& settings);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_PICTURE_OPTIONS_H_
