// GADGET's snapshots in HDF5, and those of the codes that follow its layout.
#ifndef ORRERY_CLIENT_FORMATS_GADGET_HDF5_H_
#define ORRERY_CLIENT_FORMATS_GADGET_HDF5_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input_file.h"
#include "client/formats/reading.h"
#include "client/formats/writing.h"

namespace orrery::formats {

bool LooksLikeHdf5(std::string_view head);
absl::StatusOr<Reading> ReadGadgetHdf5(InputFile& file, const ReadOptions& options);

// One file, which must not be a pipe.
absl::Status WriteGadgetHdf5(const Writing& writing);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_GADGET_HDF5_H_
