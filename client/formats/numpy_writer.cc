#include <variant>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/numpy.h"
#include "client/formats/numpy_header.h"
#include "client/formats/zip.h"

namespace orrery::formats {
namespace {

// An array of the bodies, as it is written.
struct NpyArray {
  const char* name;
  std::vector<const char*> columns;
  std::variant<const double*, const int64_t*, const int32_t*> values;
  std::string type;
  int64_t value_bytes;

  int64_t row_bytes() const { return std::ssize(columns) * value_bytes; }

  // The rows of `count` bodies from `first`, to `bytes` and on by `stride`.
  void Encode(int64_t first, int64_t count, char* bytes, int64_t stride) const {
    const int64_t width = std::ssize(columns);
    const auto encode = [&]<typename Stored, typename T>(Stored, const T* from) {
      from += first * width;
      for (int64_t row = 0; row < count; ++row) {
        for (int64_t axis = 0; axis < width; ++axis) {
          StoreNumber<Stored>(static_cast<Stored>(*from++),
                              bytes + row * stride + axis * sizeof(Stored));
        }
      }
    };
    if (type == "'<f4'") return encode(float{}, std::get<const double*>(values));
    std::visit([&]<typename T>(const T* from) { encode(T{}, from); }, values);
  }
};

// Those that are present, in the order of a text file's columns.
std::vector<NpyArray> ListNpyArrays(const Writing& writing, std::span<const double> softening) {
  std::vector<NpyArray> arrays;
  const auto add = [&](const char* name, const auto& values,
                       std::vector<const char*> columns = {}) {
    using T = std::remove_cvref_t<decltype(values[0])>;
    if (values.empty()) return;
    if (columns.empty()) columns = {name};
    const bool real = std::is_floating_point_v<T>;
    const int64_t bytes = real && writing.options.float32 ? 4 : sizeof(T);
    arrays.push_back(
        {name, columns, values.data(), absl::StrCat(real ? "'<f" : "'<i", bytes, "'"), bytes});
  };
  const Snapshot& bodies = writing.bodies;
  add("mass", bodies.mass);
  add("position", bodies.position, {"x", "y", "z"});
  add("velocity", bodies.velocity, {"vx", "vy", "vz"});
  add("acceleration", bodies.acceleration, {"ax", "ay", "az"});
  add("potential", bodies.potential);
  add("id", bodies.id);
  add("type", bodies.type);
  add("softening", softening);
  add("radius", bodies.radius);
  add("absorbed", bodies.absorbed);
  add("system", bodies.system);
  return arrays;
}

using TakeBytes = std::function<absl::Status(std::string_view)>;

// Gives `take` the header, and then the arrays side by side.
absl::Status EncodeNpy(const std::string& header, std::span<const NpyArray> arrays, int64_t count,
                       const TakeBytes& take) {
  int64_t row_bytes = 0;
  for (const NpyArray& array : arrays) row_bytes += array.row_bytes();
  const int64_t block_rows = std::min(count, (int64_t{1} << 19) / row_bytes);
  std::string block(block_rows * row_bytes, '\0');
  RETURN_IF_ERROR(take(header));
  for (int64_t first = 0; first < count; first += block_rows) {
    const int64_t rows = std::min(block_rows, count - first);
    char* bytes = block.data();
    for (const NpyArray& array : arrays) {
      array.Encode(first, rows, bytes, row_bytes);
      bytes += array.row_bytes();
    }
    RETURN_IF_ERROR(take(std::string_view(block).substr(0, rows * row_bytes)));
  }
  return absl::OkStatus();
}

std::string NpyOfReals(const std::vector<double>& values) {
  std::string bytes =
      MakeNpyHeader("'<f8'", std::vector<int64_t>(values.size() > 1, std::ssize(values)));
  for (const double value : values) AppendBytes<double>(value, bytes);
  return bytes;
}

std::string NpyOfAscii(const std::string& text) {
  std::string bytes = MakeNpyHeader(absl::StrCat("'<U", text.size(), "'"), {});
  for (const uint8_t letter : text) AppendBytes<uint32_t>(letter, bytes);
  return bytes;
}

}  // namespace

absl::Status WriteNpy(const Writing& writing) {
  const Snapshot& bodies = writing.bodies;
  std::vector<double> job_softening;
  const std::vector<NpyArray> arrays =
      ListNpyArrays(writing, SofteningsToWrite(writing, job_softening));
  std::string fields;
  for (const NpyArray& array : arrays) {
    for (const char* column : array.columns) {
      absl::StrAppend(&fields, fields.empty() ? "" : ", ", "('", column, "', ", array.type, ")");
    }
  }
  const bool plain = arrays.size() == 3 && !bodies.mass.empty() && !bodies.position.empty() &&
                     !bodies.velocity.empty();
  const std::string header = plain ? MakeNpyHeader(arrays[0].type, {bodies.size(), 7})
                                   : MakeNpyHeader("[" + fields + "]", {bodies.size()});
  return EncodeNpy(header, arrays, bodies.size(),
                   [&](std::string_view bytes) { return writing.file.Write(bytes); });
}

absl::Status WriteNpz(const Writing& writing) {
  const Snapshot& bodies = writing.bodies;
  ZipWriter zip(writing.file);
  std::vector<double> job_softening;
  for (const NpyArray& array : ListNpyArrays(writing, SofteningsToWrite(writing, job_softening))) {
    std::vector<int64_t> shape = {bodies.size()};
    if (array.columns.size() > 1) shape.push_back(std::ssize(array.columns));
    RETURN_IF_ERROR(zip.Add(absl::StrCat(array.name, ".npy"), [&](const TakeBytes& take) {
      return EncodeNpy(MakeNpyHeader(array.type, shape), {&array, 1}, bodies.size(), take);
    }));
  }
  const auto add = [&](const char* name, const std::string& bytes) {
    return zip.Add(name, [&](const TakeBytes& take) { return take(bytes); });
  };
  if (bodies.time) RETURN_IF_ERROR(add("time.npy", NpyOfReals({*bodies.time})));
  if (bodies.gravitational_constant != 0) {
    RETURN_IF_ERROR(add("G.npy", NpyOfReals({bodies.gravitational_constant})));
  }
  if (!bodies.units.empty()) RETURN_IF_ERROR(add("units.npy", NpyOfAscii(bodies.units)));
  if (const std::optional<UnitSizes>& sizes = bodies.unit_sizes) {
    RETURN_IF_ERROR(add("unit_sizes.npy", NpyOfReals({sizes->centimetres, sizes->grams,
                                                      sizes->centimetres_per_second})));
  }
  if (HasOwnKernel(writing)) {
    RETURN_IF_ERROR(add("softening_kernel.npy", NpyOfAscii(KernelName(bodies.softening_kernel))));
  }
  return zip.Finish();
}

}  // namespace orrery::formats
