#include "client/cli/names.h"

#include <google/protobuf/descriptor.h>

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/text_fields.h"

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
    choices.push_back(NameIn(type, value));
    if (choices.back() == absl::AsciiStrToLower(name)) return value;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      formats::Quote(name), " is not offered; choose from ", absl::StrJoin(choices, ", ")));
}

}  // namespace orrery::cli
