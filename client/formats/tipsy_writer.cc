#include <array>

#include "base/status_macros.h"
#include "client/formats/binary_numbers.h"
#include "client/formats/tipsy.h"

namespace orrery::formats {
namespace {

// Gas, dark matter, or stars, which discs and bulges are too.
int TipsyFamilyOf(int32_t type) { return type == 0 ? 0 : type >= 2 && type <= 4 ? 2 : 1; }

}  // namespace

absl::Status WriteTipsy(const Writing& writing) {
  constexpr std::endian kOrder = std::endian::big;
  const Snapshot& bodies = writing.bodies;
  if (bodies.size() > INT32_MAX)
    return writing.Refuse("Tipsy holds 2^31 bodies at most; use .hdf5");
  std::vector<double> job_softening;
  const std::span<const double> softening = SofteningsToWrite(writing, job_softening);
  RETURN_IF_ERROR(
      CheckNarrowing(writing, {bodies.mass, bodies.position, bodies.velocity, softening}));
  const Grouping families(writing, 3, TipsyFamilyOf);
  if (std::ranges::any_of(bodies.type,
                          [](int32_t type) { return type != 0 && type != 1 && type != 4; })) {
    writing.Note("types 2 to 4 become stars (4), and all others but gas (0) dark matter (1)");
  }
  if (!bodies.units.empty() && bodies.units != "nbody") {
    writing.Note("Tipsy's readers take G for 1, so a run of it needs --units " + bodies.units);
  }

  std::string header(32, '\0');
  StoreNumber<double>(bodies.time.value_or(0), header.data(), kOrder);
  StoreNumber<uint32_t>(bodies.size(), &header[8], kOrder);
  StoreNumber<uint32_t>(3, &header[12], kOrder);
  for (int family = 0; family < 3; ++family) {
    StoreNumber<uint32_t>(families.count(family), &header[16 + 4 * family], kOrder);
  }
  RETURN_IF_ERROR(writing.file.Write(header));

  // In float32. All the other fields stay 0.
  constexpr std::array<int64_t, 3> kRecordWords = {12, 9, 11};
  constexpr std::array<int64_t, 3> kSofteningWord = {9, 7, 9};
  for (int family = 0; family < 3; ++family) {
    const auto fill = [&, first = families.first(family)](int64_t place, char* record) {
      const auto put = [record](int64_t word, double value) {
        StoreNumber<float>(static_cast<float>(value), record + 4 * word, kOrder);
      };
      const int64_t body = families[first + place];
      put(0, bodies.mass[body]);
      for (int axis = 0; axis < 3; ++axis) {
        put(1 + axis, bodies.position[3 * body + axis]);
        put(4 + axis, bodies.velocity[3 * body + axis]);
      }
      if (!softening.empty()) put(kSofteningWord[family], softening[body]);
    };
    RETURN_IF_ERROR(
        WriteRecords(writing.file, families.count(family), 4 * kRecordWords[family], fill));
  }
  return absl::OkStatus();
}

}  // namespace orrery::formats
