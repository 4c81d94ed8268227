#include "client/formats/hdf5_library.h"

#include <cstring>

#include "absl/strings/numbers.h"

namespace orrery::formats {
namespace {

constexpr size_t kLongestAttribute = 1024;

std::mutex& Hdf5Mutex() {
  static std::mutex mutex;
  return mutex;
}

Hdf5Id OpenAttribute(hid_t file, const char* path, const std::string& name) {
  return Hdf5Id(HasAttribute(file, path, name)
                    ? H5Aopen_by_name(file, path, name.c_str(), H5P_DEFAULT, H5P_DEFAULT)
                    : -1);
}

// 0 if there are too many, or more than are stored.
size_t CountAttributeValues(hid_t attribute, hid_t type) {
  const Hdf5Id space(H5Aget_space(attribute));
  const auto count = static_cast<size_t>(H5Sget_simple_extent_npoints(*space));
  const size_t bytes = H5Tget_size(type);
  const bool fits = count <= kLongestAttribute && bytes <= kLongestAttribute &&
                    count * bytes <= H5Aget_storage_size(attribute);
  return fits ? count : 0;
}

}  // namespace

Hdf5Session::Hdf5Session() : lock_(Hdf5Mutex()) {
  // Its exit handler crashes on a file that could not be closed, as on a full disk.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // A plug-in is linked to another copy of the library.
  H5PLset_loading_state(0);
}

Hdf5Id::~Hdf5Id() {
  if (id_ >= 0) H5Idec_ref(id_);
}

std::string Hdf5Problem() {
  std::string innermost = "HDF5 gives no reason";
  const auto keep = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep, &innermost);
  return innermost.substr(0, 200);
}

Hdf5Id Hdf5Access(bool alias) {
  Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  // The default driver follows links to the file's real name, and these files have none.
  if (alias) H5Pset_fapl_stdio(*access);
  // Locks fail on many clusters' file systems.
  H5Pset_file_locking(*access, false, true);
  return access;
}

bool IsNumberType(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  const size_t bits = 8 * H5Tget_size(type);
  if (kind == H5T_ENUM) {
    const Hdf5Id base(H5Tget_super(type));
    return H5Tget_class(*base) == H5T_INTEGER && 8 * H5Tget_size(*base) == bits &&
           IsNumberType(*base);
  }
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) return false;
  const auto within = [bits](size_t first, size_t count) {
    return count > 0 && first < bits && count <= bits - first;
  };
  if (!within(H5Tget_offset(type), H5Tget_precision(type))) return false;
  if (kind == H5T_INTEGER) return bits <= 64;
  size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
  H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
  return bits <= 128 && within(sign, 1) && within(exponent, exponent_bits) && exponent_bits <= 15 &&
         within(mantissa, mantissa_bits);
}

bool HasMember(hid_t group, const std::string& name) {
  return H5Lexists(group, name.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> MemberNames(hid_t group) {
  std::vector<std::string> names;
  const H5L_iterate_t add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    found.emplace_back(name);
    return found.size() < kLongestAttribute ? 0 : 1;
  };
  H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names);
  return names;
}

bool HasAttribute(hid_t file, const char* path, const std::string& name) {
  return HasMember(file, path) && H5Aexists_by_name(file, path, name.c_str(), H5P_DEFAULT) > 0;
}

std::string TextAttribute(hid_t file, const char* path, const std::string& name) {
  const Hdf5Id attribute = OpenAttribute(file, path, name);
  const Hdf5Id type(H5Aget_type(*attribute));
  if (H5Tget_class(*type) != H5T_STRING || CountAttributeValues(*attribute, *type) != 1) return "";
  if (H5Tis_variable_str(*type) > 0) {
    char* held = nullptr;
    if (H5Aread(*attribute, *type, &held) < 0 || held == nullptr) return "";
    std::string text(held, strnlen(held, kLongestAttribute));
    H5free_memory(held);
    return text;
  }
  char text[kLongestAttribute + 1] = {};
  return H5Aread(*attribute, *type, text) < 0 ? "" : text;
}

std::vector<double> NumbersAttribute(hid_t file, const char* path, const std::string& name) {
  const Hdf5Id attribute = OpenAttribute(file, path, name);
  const Hdf5Id type(H5Aget_type(*attribute));
  const H5T_class_t kind = H5Tget_class(*type);
  if (double value = 0;
      kind == H5T_STRING && absl::SimpleAtod(TextAttribute(file, path, name), &value)) {
    return {value};
  }
  if (!IsNumberType(*type)) return {};
  std::vector<double> values(CountAttributeValues(*attribute, *type));
  if (values.empty() || H5Aread(*attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) return {};
  return values;
}

std::optional<double> NumberAttribute(hid_t file, const char* path, const std::string& name) {
  const std::vector<double> values = NumbersAttribute(file, path, name);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

bool PutAttribute(hid_t object, const std::string& name, hid_t type, const void* values,
                  hsize_t count) {
  const Hdf5Id space(count == 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr));
  const Hdf5Id attribute(H5Acreate2(object, name.c_str(), type, *space, H5P_DEFAULT, H5P_DEFAULT));
  return H5Awrite(*attribute, type, values) >= 0;
}

bool PutAttribute(hid_t object, const std::string& name, double value) {
  return PutAttribute(object, name, H5T_NATIVE_DOUBLE, &value);
}

// Of a fixed length: yt fails on the other kind.
bool PutAttribute(hid_t object, const std::string& name, const std::string& text) {
  const Hdf5Id type(H5Tcopy(H5T_C_S1));
  return H5Tset_size(*type, text.size() + 1) >= 0 &&
         PutAttribute(object, name, *type, text.c_str());
}

}  // namespace orrery::formats
