#include "kernels/sources.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace orrery::kernels {
namespace {

struct EmbeddedFile {
  const char* name;
  const char* text;
};

constexpr EmbeddedFile kFiles[] = {
#include "kernels/embedded.inc"
};

absl::Status Append(const std::string& name, std::set<std::string>& seen, std::string& source) {
  if (!seen.insert(name).second) return absl::OkStatus();
  for (const EmbeddedFile& file : kFiles) {
    if (name != file.name) continue;
    for (absl::string_view line : absl::StrSplit(file.text, '\n')) {
      if (absl::ConsumePrefix(&line, "#include \"")) {
        RETURN_IF_ERROR(Append(std::string(absl::StripSuffix(line, "\"")), seen, source));
      } else {
        absl::StrAppend(&source, line, "\n");
      }
    }
    return absl::OkStatus();
  }
  return absl::InternalError(absl::StrCat("no kernel file ", name, " is embedded"));
}

}  // namespace

absl::StatusOr<std::string> Source(const std::string& file) {
  std::set<std::string> seen;
  std::string source;
  RETURN_IF_ERROR(Append(file, seen, source));
  return source;
}

}  // namespace orrery::kernels
