// Tipsy snapshots. Gas, dark matter and stars are GADGET's types 0, 1 and 4.
#ifndef ORRERY_CLIENT_FORMATS_TIPSY_H_
#define ORRERY_CLIENT_FORMATS_TIPSY_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input_file.h"
#include "client/formats/reading.h"
#include "client/formats/writing.h"

namespace orrery::formats {

bool LooksLikeTipsy(std::string_view head);
absl::StatusOr<Reading> ReadTipsy(InputFile& file, const ReadOptions& options);

// The standard form: big-endian float32, under a header of 32 bytes.
absl::Status WriteTipsy(const Writing& writing);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TIPSY_H_
