// The API's enums as the command line spells them: JOB_STATE_QUEUED is "queued". A value that is
// added to the API is thereby offered here too.
#ifndef ORRERY_CLIENT_CLI_NAMES_H_
#define ORRERY_CLIENT_CLI_NAMES_H_

#include <google/protobuf/generated_enum_reflection.h>

#include <string>

#include "absl/status/statusor.h"
#include "orrery/v1/physics.pb.h"

namespace orrery::cli {

// Empty for UNSPECIFIED, and the number for a value that is newer than this program.
std::string NameIn(const google::protobuf::EnumDescriptor& type, int value);

// In any letter case, with dashes or underscores. The error lists the choices.
absl::StatusOr<int> ValueIn(const google::protobuf::EnumDescriptor& type, const std::string& name);

template <typename Enum>
std::string Name(Enum value) {
  return NameIn(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

template <typename Enum>
absl::StatusOr<Enum> ParseName(const std::string& name) {
  const absl::StatusOr<int> value = ValueIn(*google::protobuf::GetEnumDescriptor<Enum>(), name);
  if (!value.ok()) return value.status();
  return static_cast<Enum>(*value);
}

// As options are written: "milky-way".
std::string Dashed(const std::string& name);

// "au/yr/Msun"; empty for unnamed units.
std::string UnitsName(v1::Units units);
absl::StatusOr<v1::Units> ParseUnits(const std::string& name);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_NAMES_H_
