#include "client/formats/hdf5_datasets.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"

namespace orrery::formats {
namespace {

absl::Status Unreadable(const Hdf5Place& place) {
  return Malformed(place.file_name, absl::StrCat("cannot read ", place.path, " (", Hdf5Problem(),
                                                 "); the file is damaged, so copy it again"));
}

absl::Status NotAllStored(const Hdf5Place& place) {
  return Truncated(place.file_name, absl::StrCat(place.path, " claims ", place.rows,
                                                 " rows, but they are not all stored"));
}

// Empty if it has more than two dimensions.
std::vector<hsize_t> ShapeOf(hid_t space) {
  const int rank = H5Sget_simple_extent_ndims(space);
  std::vector<hsize_t> shape(rank == 1 || rank == 2 ? rank : 0);
  if (!shape.empty()) H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  return shape;
}

absl::Status CheckFilters(const Hdf5Place& place, hid_t creation) {
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    std::array<char, 32> name = {};
    const H5Z_filter_t filter = H5Pget_filter2(creation, index, nullptr, nullptr, nullptr,
                                               name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    return Malformed(
        place.file_name,
        absl::StrCat(place.path, " is compressed with filter ", filter, " (", name.data(),
                     "), which Orrery has not; write it plain or with gzip"));
  }
  return absl::OkStatus();
}

absl::Status CheckChunks(const Hdf5Place& place, hid_t dataset, hid_t space, hid_t creation) {
  RETURN_IF_ERROR(CheckFilters(place, creation));
  const std::vector<hsize_t> shape = ShapeOf(space);
  std::array<hsize_t, 2> chunk = {};
  hsize_t stored = 0;
  if (H5Pget_chunk(creation, 2, chunk.data()) != std::ssize(shape) ||
      H5Dget_num_chunks(dataset, space, &stored) < 0) {
    return Unreadable(place);
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (chunk[axis] == 0 || shape[axis] == 0) return NotAllStored(place);
    stored /= (shape[axis] - 1) / chunk[axis] + 1;
  }
  return stored > 0 ? absl::OkStatus() : NotAllStored(place);
}

absl::Status CheckStorage(const Hdf5Place& place, hid_t dataset, bool may_be_virtual);

std::string VirtualName(ssize_t (*get)(hid_t, size_t, char*, size_t), hid_t creation,
                        size_t index) {
  std::array<char, 4096> name = {};
  get(creation, index, name.data(), name.size() - 1);
  return name.data();
}

// SWIFT joins the files of a snapshot by one with virtual datasets.
absl::Status CheckSources(const Hdf5Place& place, hid_t space, hid_t creation) {
  size_t sources = 0;
  if (H5Pget_virtual_count(creation, &sources) < 0) return Unreadable(place);
  int64_t missing = H5Sget_simple_extent_npoints(space);
  for (size_t index = 0; index < sources; ++index) {
    const std::string name = VirtualName(H5Pget_virtual_filename, creation, index);
    const std::string path = std::filesystem::path(place.file_name).parent_path() / name;
    const Hdf5Id file(name == "." ? H5Freopen(place.file)
                                  : H5Fopen(path.c_str(), H5F_ACC_RDONLY, *Hdf5Access(false)));
    Hdf5Place source{path, *file, VirtualName(H5Pget_virtual_dsetname, creation, index)};
    const Hdf5Id dataset(H5Dopen2(*file, source.path.c_str(), H5P_DEFAULT));
    if (!dataset.ok()) {
      return Malformed(place.file_name, absl::StrCat(place.path, " lies partly in ", path,
                                                     ", which is missing or damaged"));
    }
    const int64_t taken = H5Sget_select_npoints(*Hdf5Id(H5Pget_virtual_vspace(creation, index)));
    if (taken <= 0) continue;
    const Hdf5Id held(H5Dget_space(*dataset));
    const std::vector<hsize_t> shape = ShapeOf(*held);
    if (shape.empty() || taken > missing || taken > H5Sget_simple_extent_npoints(*held)) {
      return NotAllStored(place);
    }
    source.rows = static_cast<int64_t>(shape[0]);
    RETURN_IF_ERROR(CheckStorage(source, *dataset, /*may_be_virtual=*/false));
    missing -= taken;
  }
  return missing == 0 ? absl::OkStatus() : NotAllStored(place);
}

absl::Status CheckStorage(const Hdf5Place& place, hid_t dataset, bool may_be_virtual) {
  // Deflate packs at most 1032 to 1, and SWIFT's lossy filters before it pack further.
  constexpr hsize_t kBestPacking = 1 << 16;
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  const Hdf5Id space(H5Dget_space(dataset));
  const H5D_layout_t layout = H5Pget_layout(*creation);
  if (layout == H5D_VIRTUAL && may_be_virtual) return CheckSources(place, *space, *creation);
  if (layout == H5D_VIRTUAL || H5Pget_external_count(*creation) != 0) {
    return Malformed(place.file_name,
                     place.path + " keeps its numbers in other files; store them in this one");
  }
  if (layout == H5D_CHUNKED) RETURN_IF_ERROR(CheckChunks(place, dataset, *space, *creation));
  const hsize_t stored = H5Dget_storage_size(dataset);
  hsize_t file_bytes = 0;
  H5Fget_filesize(*Hdf5Id(H5Iget_file_id(dataset)), &file_bytes);
  hsize_t needed = 0;
  if (__builtin_mul_overflow(H5Sget_simple_extent_npoints(*space),
                             H5Tget_size(*Hdf5Id(H5Dget_type(dataset))), &needed)) {
    return NotAllStored(place);
  }
  if (H5Pget_nfilters(*creation) > 0) needed /= kBestPacking;
  return stored > 0 && needed <= stored && stored <= file_bytes ? absl::OkStatus()
                                                                : NotAllStored(place);
}

absl::Status ReadConverted(const Hdf5Place& place, hid_t type, void* values) {
  const Hdf5Id dataset(H5Dopen2(place.file, place.path.c_str(), H5P_DEFAULT));
  if (type == H5T_NATIVE_INT64 && place.keeps_bits && IsUnsigned(place.file, place.path)) {
    type = H5T_NATIVE_UINT64;
  }
  bool unfit = false;
  const Hdf5Id transfer(H5Pcreate(H5P_DATASET_XFER));
  const H5T_conv_except_func_t refuse = [](H5T_conv_except_t, hid_t, hid_t, void*, void*,
                                           void* flag) {
    *static_cast<bool*>(flag) = true;
    return H5T_CONV_ABORT;
  };
  if (type != H5T_NATIVE_DOUBLE) H5Pset_type_conv_cb(*transfer, refuse, &unfit);
  const Hdf5Id space(H5Dget_space(*dataset));
  if (H5Sget_simple_extent_npoints(*space) != place.rows * place.width) return NotAllStored(place);
  if (H5Dread(*dataset, type, H5S_ALL, H5S_ALL, *transfer, values) >= 0) return absl::OkStatus();
  return unfit ? Malformed(place.file_name, place.path + " must hold whole numbers that fit")
               : Unreadable(place);
}

}  // namespace

int64_t CountValues(hid_t file, const std::string& path) {
  if (!HasMember(file, path)) return 0;
  const Hdf5Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  return std::clamp<int64_t>(H5Sget_simple_extent_npoints(*Hdf5Id(H5Dget_space(*dataset))), 0,
                             kMostFileBodies);
}

bool IsUnsigned(hid_t file, const std::string& path) {
  const Hdf5Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  const Hdf5Id type(H5Dget_type(*dataset));
  return H5Tget_class(*type) == H5T_INTEGER && H5Tget_sign(*type) == H5T_SGN_NONE;
}

absl::Status CheckDataset(const Hdf5Place& place) {
  const Hdf5Id dataset(H5Dopen2(place.file, place.path.c_str(), H5P_DEFAULT));
  if (!dataset.ok()) return Unreadable(place);
  if (!IsNumberType(*Hdf5Id(H5Dget_type(*dataset)))) {
    return Malformed(place.file_name, place.path + " does not hold numbers, or is damaged");
  }
  const std::vector<hsize_t> shape = ShapeOf(*Hdf5Id(H5Dget_space(*dataset)));
  const auto rows = static_cast<hsize_t>(place.rows);
  const auto width = static_cast<hsize_t>(place.width);
  if (shape != std::vector{rows, width} && shape != std::vector{rows * width}) {
    return Truncated(place.file_name,
                     absl::StrCat(place.path, " has the shape (", absl::StrJoin(shape, ", "),
                                  "), but the header's count makes it (", rows,
                                  width > 1 ? absl::StrCat(", ", width) : "", ")"));
  }
  return CheckStorage(place, *dataset, /*may_be_virtual=*/true);
}

absl::Status ReadDataset(const Hdf5Place& place, double* values) {
  return ReadConverted(place, H5T_NATIVE_DOUBLE, values);
}

absl::Status ReadDataset(const Hdf5Place& place, int64_t* values) {
  return ReadConverted(place, H5T_NATIVE_INT64, values);
}

absl::Status ReadDataset(const Hdf5Place& place, int32_t* values) {
  return ReadConverted(place, H5T_NATIVE_INT32, values);
}

}  // namespace orrery::formats
