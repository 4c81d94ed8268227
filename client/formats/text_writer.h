// Bodies as a table in text, under a header, with numbers that read back as the same bits.
#ifndef ORRERY_CLIENT_FORMATS_TEXT_WRITER_H_
#define ORRERY_CLIENT_FORMATS_TEXT_WRITER_H_

#include "absl/status/status.h"
#include "client/formats/elements.h"
#include "client/formats/output_file.h"
#include "client/formats/snapshot.h"

namespace orrery::formats {

// Id and type come last, so that the first seven columns are the same in every file.
absl::Status WriteCsv(const Snapshot& snapshot, Coordinates coordinates, OutputFile& file);
absl::Status WriteTsv(const Snapshot& snapshot, Coordinates coordinates, OutputFile& file);

// The header is a comment and the id comes first, as n-body codes that skip comments expect.
absl::Status WriteSpacedText(const Snapshot& snapshot, Coordinates coordinates, OutputFile& file);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_TEXT_WRITER_H_
