// Changes to an HDF5 file that leave the library's own structures sound: a name, or the type, shape
// or values of an attribute or a dataset. Changes of bytes seldom get past the library.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/formats/hdf5_library.h"
#include "tests/fuzz/libfuzzer.h"
#include "tests/fuzz/next_file.h"

namespace orrery::formats {
namespace {

using Random = std::minstd_rand;

constexpr size_t kMostValues = 2048;

template <typename Range>
auto& AnyOf(Range&& range, Random& random) {
  return range[random() % std::size(range)];
}

std::string ChangedText(std::string text) {
  const size_t size = text.size();
  text.resize(2 * size + 16);
  text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
  return text;
}

// Of an attribute or a dataset. With more than kMostValues, it is a shape alone.
struct Contents {
  hid_t type = H5T_NATIVE_DOUBLE;
  std::vector<hsize_t> shape;
  std::vector<double> values;

  void Fit() {
    const double count =
        std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>());
    values.resize(count <= kMostValues ? static_cast<size_t>(count) : 0, 1);
  }

  Hdf5Id Space() const {
    return Hdf5Id(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
  }

  void Change(Random& random) {
    const std::array types = {H5T_STD_I8LE,   H5T_STD_I32BE,  H5T_STD_U32LE,
                              H5T_STD_I64LE,  H5T_STD_U64BE,  H5T_IEEE_F32LE,
                              H5T_IEEE_F64BE, H5T_IEEE_F64LE, H5T_NATIVE_LDOUBLE};
    constexpr std::array<hsize_t, 9> kLengths = {0,    1,       2,         3,        6,
                                                 1025, 1 << 30, 3UL << 40, 1UL << 62};
    constexpr std::array<double, 14> kEdges = {
        0, 1, -1, 2, 3, 0.5, 0x1p31, 0x1p32, 0x1p63, 1e-320, 1e308, -1e308, INFINITY, NAN};
    if (random() % 4 == 0) type = AnyOf(types, random);
    if (random() % 4 == 0) {
      shape.resize(random() % 4, 1);
      if (!shape.empty()) AnyOf(shape, random) = AnyOf(kLengths, random);
      Fit();
    } else if (!values.empty()) {
      double& value = AnyOf(values, random);
      if (random() % 2 == 0) value = AnyOf(kEdges, random);
      if (random() % 4 == 0) LLVMFuzzerMutate(reinterpret_cast<char*>(&value), 8, 8);
    }
  }
};

Contents Shaped(hid_t type, hid_t space) {
  Contents contents{.type = type};
  contents.shape.resize(std::max(0, H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, contents.shape.data(), nullptr);
  contents.Fit();
  return contents;
}

void ChangeAttribute(hid_t file, const char* path, hid_t object, std::string name, Random& random) {
  Hdf5Id old(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Hdf5Id type(H5Aget_type(*old));
  const bool is_text = H5Tget_class(*type) == H5T_STRING;
  Contents contents = Shaped(is_text ? H5T_NATIVE_DOUBLE : *type, *Hdf5Id(H5Aget_space(*old)));
  H5Aclose(old.Release());
  contents.values = NumbersAttribute(file, path, name);
  contents.Fit();
  const std::string text = TextAttribute(file, path, name);
  H5Adelete(object, name.c_str());
  if (random() % 8 == 0) return;
  if (random() % 8 == 0) name = ChangedText(name);
  if (is_text != (random() % 8 == 0)) {
    PutAttribute(object, name, ChangedText(text));
    return;
  }
  contents.Change(random);
  if (contents.values.empty()) contents.shape = {0};
  const Hdf5Id attribute(
      H5Acreate2(object, name.c_str(), contents.type, *contents.Space(), H5P_DEFAULT, H5P_DEFAULT));
  H5Awrite(*attribute, H5T_NATIVE_DOUBLE, contents.values.data());
}

// It keeps its units.
void ChangeDataset(hid_t file, const std::string& path, hid_t old, Random& random) {
  const Hdf5Id type(H5Dget_type(old));
  Contents contents = Shaped(*type, *Hdf5Id(H5Dget_space(old)));
  if (!contents.values.empty()) {
    H5Dread(old, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, contents.values.data());
  }
  contents.Change(random);
  const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE));
  if (!contents.shape.empty() && random() % 4 == 0) {
    std::vector<hsize_t> chunk = contents.shape;
    for (hsize_t& length : chunk) length = std::min<hsize_t>(length, 1 + random() % 64);
    H5Pset_chunk(*creation, static_cast<int>(chunk.size()), chunk.data());
    if (random() % 2 == 0) H5Pset_deflate(*creation, 1);
  }
  const std::string units = TextAttribute(file, path.c_str(), "units");
  H5Ldelete(file, path.c_str(), H5P_DEFAULT);
  const Hdf5Id dataset(H5Dcreate2(file, path.c_str(), contents.type, *contents.Space(), H5P_DEFAULT,
                                  *creation, H5P_DEFAULT));
  if (!contents.values.empty()) {
    H5Dwrite(*dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, contents.values.data());
  }
  if (!units.empty()) PutAttribute(*dataset, "units", units);
}

void ChangeLink(hid_t file, const std::string& path, const std::string& other, Random& random) {
  switch (random() % 4) {
    case 0:
      H5Ldelete(file, path.c_str(), H5P_DEFAULT);
      break;
    case 1:
      H5Lmove(file, path.c_str(), file, ChangedText(path).c_str(), H5P_DEFAULT, H5P_DEFAULT);
      break;
    case 2:
      H5Lcreate_hard(file, path.c_str(), file, ChangedText(path).c_str(), H5P_DEFAULT, H5P_DEFAULT);
      break;
    default:
      H5Ldelete(file, path.c_str(), H5P_DEFAULT);
      H5Lcreate_soft(("/" + other).c_str(), file, path.c_str(), H5P_DEFAULT, H5P_DEFAULT);
  }
}

void ChangeObject(hid_t file, Random& random) {
  const auto add = [](hid_t, const char* name, const auto*, void* names) -> herr_t {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
    return 0;
  };
  std::vector<std::string> paths = {"/"}, attributes;
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &paths);
  const std::string& path = AnyOf(paths, random);
  const Hdf5Id object(H5Oopen(file, path.c_str(), H5P_DEFAULT));
  H5Aiterate2(*object, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &attributes);
  const bool dataset = H5Iget_type(*object) == H5I_DATASET;
  if (!attributes.empty() && random() % 8 > (dataset ? 4 : 0)) {
    ChangeAttribute(file, path.c_str(), *object, AnyOf(attributes, random), random);
  } else if (dataset && random() % 4 != 0) {
    ChangeDataset(file, path, *object, random);
  } else {
    ChangeLink(file, path, AnyOf(paths, random), random);
  }
}

void ChangeImage(std::string& image, Random& random) {
  const Hdf5Session session;
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(*access, 4096, /*backing_store=*/false);
  H5Pset_file_image(*access, image.data(), image.size());
  const Hdf5Id file(H5Fopen("image", H5F_ACC_RDWR, *access));
  if (!file.ok()) return;
  ChangeObject(*file, random);
  if (H5Fflush(*file, H5F_SCOPE_GLOBAL) < 0) return;
  image.resize(std::max<ssize_t>(0, H5Fget_file_image(*file, nullptr, 0)));
  H5Fget_file_image(*file, image.data(), image.size());
}

}  // namespace
}  // namespace orrery::formats

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  using namespace orrery::formats;
  Random random(seed);
  std::vector<std::string> images = absl::StrSplit(std::string(data, size), orrery::kNextFile);
  ChangeImage(AnyOf(images, random), random);
  const std::string changed = absl::StrJoin(images, orrery::kNextFile);
  return changed.size() <= max_size ? changed.copy(data, max_size) : size;
}
