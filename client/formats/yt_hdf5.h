// The particles that yt's save_as_dataset() writes, which is the only way that yt saves any.
#ifndef ORRERY_CLIENT_FORMATS_YT_HDF5_H_
#define ORRERY_CLIENT_FORMATS_YT_HDF5_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/formats/hdf5_library.h"
#include "client/formats/reading.h"

namespace orrery::formats {

// Both within an Hdf5Session. Each field has a unit of its own, and is read into the code units.
bool SavedByYt(hid_t file);
absl::StatusOr<Reading> ReadYtParticles(const std::string& name, hid_t file);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_YT_HDF5_H_
