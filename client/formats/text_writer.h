// Bodies as a table in text, under a header, with numbers that read back as the same bits.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_WRITER_H_
#define ORRERY_CLIENT_FORMATS_TEXT_WRITER_H_

#include "absl/status/status.h"
#include "client/formats/writing.h"

namespace orrery::formats {

// Id and type come last, so that the first seven columns are the same in every file.
absl::Status WriteCsv(const Writing& writing);
absl::Status WriteTsv(const Writing& writing);

// The header is a comment and the id comes first, as n-body codes that skip comments expect.
absl::Status WriteSpacedText(const Writing& writing);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_WRITER_H_
