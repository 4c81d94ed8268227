// Reading an HDF5 dataset whose shape may be a lie. Only within an Hdf5Session.
#ifndef ORRERY_CLIENT_FORMATS_HDF5_DATASETS_H_
#define ORRERY_CLIENT_FORMATS_HDF5_DATASETS_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/formats/hdf5_library.h"

namespace orrery::formats {

// Where a dataset is, and the shape that it must have.
struct Hdf5Place {
  const std::string& file_name;  // For messages.
  hid_t file;
  std::string path;
  int64_t rows;  // From 1 to kMostFileBodies.
  int width;
  // An unsigned number from 2^63 on keeps its bits in a signed one, as an id may.
  bool keeps_bits = false;
};

// How many values the dataset at `path` claims, up to kMostFileBodies; 0 if there is none.
int64_t CountValues(hid_t file, const std::string& path);

// Makes sure that it has that shape, that it holds numbers, and that all of them are stored. HDF5
// would make up the missing ones.
absl::Status CheckDataset(const Hdf5Place& place);

bool IsUnsigned(hid_t file, const std::string& path);

// A number that the target cannot hold is an error.
absl::Status ReadDataset(const Hdf5Place& place, double* values);
absl::Status ReadDataset(const Hdf5Place& place, int64_t* values);
absl::Status ReadDataset(const Hdf5Place& place, int32_t* values);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_HDF5_DATASETS_H_
