// Bodies from a table in text, one to a row. docs/formats.md lists what it accepts.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_READER_H_
#define ORRERY_CLIENT_FORMATS_TEXT_READER_H_

#include "absl/status/statusor.h"
#include "client/formats/input_file.h"
#include "client/formats/reading.h"

namespace orrery::formats {

absl::StatusOr<Reading> ReadText(InputFile& file, const ReadOptions& options);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_READER_H_
