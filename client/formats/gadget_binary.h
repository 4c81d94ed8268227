// GADGET's binary snapshots: format 1, and format 2, whose blocks have labels.
#ifndef ORRERY_CLIENT_FORMATS_GADGET_BINARY_H_
#define ORRERY_CLIENT_FORMATS_GADGET_BINARY_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input_file.h"
#include "client/formats/reading.h"
#include "client/formats/writing.h"

namespace orrery::formats {

bool LooksLikeGadget(std::string_view head);
absl::StatusOr<Reading> ReadGadgetBinary(InputFile& file, const ReadOptions& options);

// With the classic header, in little-endian float32: all that every reader takes.
absl::Status WriteGadget1(const Writing& writing);
absl::Status WriteGadget2(const Writing& writing);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_GADGET_BINARY_H_
