#include "client/cli/names.h"

#include <google/protobuf/descriptor.h>

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/formats/text_fields.h"
#include "client/formats/unit_names.h"

namespace orrery::cli {

std::string NameIn(const google::protobuf::EnumDescriptor& type, int value) {
  if (value == 0) return "";
  const auto* known = type.FindValueByNumber(value);
  if (known == nullptr) return absl::StrCat(value);
  const size_t prefix = type.value(0)->name().rfind("UNSPECIFIED");
  return absl::AsciiStrToLower(known->name().substr(prefix));
}

absl::StatusOr<int> ValueIn(const google::protobuf::EnumDescriptor& type, const std::string& name) {
  std::vector<std::string> choices;
  for (int index = 1; index < type.value_count(); ++index) {
    const int value = type.value(index)->number();
    choices.push_back(Dashed(NameIn(type, value)));
    if (choices.back() == Dashed(absl::AsciiStrToLower(name))) return value;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      formats::Quote(name), " is not offered; choose from ", absl::StrJoin(choices, ", ")));
}

std::string Dashed(const std::string& name) { return absl::StrReplaceAll(name, {{"_", "-"}}); }

std::string UnitsName(v1::Units units) {
  const absl::StatusOr<const formats::UnitSystem*> known = formats::FindUnits(Name(units));
  return known.ok() ? (*known)->name : Name(units);
}

absl::StatusOr<v1::Units> ParseUnits(const std::string& name) {
  ASSIGN_OR_RETURN(const formats::UnitSystem* known, formats::FindUnits(name));
  for (int units = v1::Units_MIN; units <= v1::Units_MAX; ++units) {
    if (UnitsName(static_cast<v1::Units>(units)) == known->name)
      return static_cast<v1::Units>(units);
  }
  return ParseName<v1::Units>(name);
}

}  // namespace orrery::cli
