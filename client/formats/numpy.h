// NumPy's files: one array in .npy, and a ZIP archive of named ones in .npz.
#ifndef ORRERY_CLIENT_FORMATS_NUMPY_H_
#define ORRERY_CLIENT_FORMATS_NUMPY_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input_file.h"
#include "client/formats/reading.h"
#include "client/formats/writing.h"

namespace orrery::formats {

bool LooksLikeNpy(std::string_view head);
bool LooksLikeZip(std::string_view head);
absl::StatusOr<Reading> ReadNpy(InputFile& file, const ReadOptions& options);
absl::StatusOr<Reading> ReadNpz(InputFile& file, const ReadOptions& options);

// A plain table if the bodies have only the usual seven columns; else a structured array.
absl::Status WriteNpy(const Writing& writing);
// An array for each of the bodies', and one of no dimensions for each of time, G and units.
absl::Status WriteNpz(const Writing& writing);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_NUMPY_H_
