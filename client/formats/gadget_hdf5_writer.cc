#include <array>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/gadget.h"
#include "client/formats/gadget_hdf5.h"
#include "client/formats/gadget_hdf5_parameters.h"
#include "client/formats/hdf5_library.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

// Within an Hdf5Session.
class SnapshotWriter {
 public:
  explicit SnapshotWriter(const Writing& writing)
      : writing_(writing),
        bodies_(writing.bodies),
        groups_(writing, kGadgetTypes, GadgetType),
        ids_(GadgetIds(writing)),
        softening_(SofteningsToWrite(writing, job_softening_)),
        sizes_(bodies_.unit_sizes),
        constant_(bodies_.gravitational_constant) {}

  absl::Status Write() {
    if (!bodies_.units.empty()) {
      ASSIGN_OR_RETURN(const UnitSystem* units, FindUnits(bodies_.units));
      if (!sizes_) sizes_ = units->sizes;
      if (constant_ == 0) constant_ = units->gravitational_constant;
    }
    if (constant_ == 0 && !sizes_ && !bodies_.position.empty()) {
      writing_.Note("it states no units, so a run of it needs --units or --G");
    }
    foreign_types_ =
        std::ranges::any_of(bodies_.type, [](int32_t type) { return GadgetType(type) != type; });
    if (foreign_types_) {
      writing_.Note("types other than 0 to 5 are put in PartType1, and kept in its OrreryTypes");
    }

    const Hdf5Id access = Hdf5Access(/*alias=*/true);
    errno = 0;
    Hdf5Id file(H5Fcreate(writing_.file.alias().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access));
    RETURN_IF_ERROR(Check(file.ok()));
    // HDF5 recovers badly from a full disk.
    const size_t reals = bodies_.mass.size() + bodies_.position.size() + bodies_.velocity.size();
    RETURN_IF_ERROR(writing_.file.Reserve(static_cast<int64_t>(reals) * (narrow() ? 4 : 8) +
                                          8 * bodies_.size()));
    RETURN_IF_ERROR(Check(WriteHeader(*file) && WriteParameters(*file) && WriteUnits(*file)));
    for (int type = 0; type < kGadgetTypes; ++type) {
      if (groups_.count(type) > 0) RETURN_IF_ERROR(WriteType(*file, type));
    }
    return Check(H5Fclose(file.Release()) >= 0);
  }

 private:
  bool narrow() const { return writing_.options.float32; }

  absl::Status Check(bool succeeded) const {
    if (succeeded) return absl::OkStatus();
    if (errno != 0) return FileError("write", writing_.file.name());
    return absl::InternalError(
        absl::StrCat("cannot write ", writing_.file.name(), ": ", Hdf5Problem()));
  }

  static Hdf5Id MakeGroup(hid_t file, const std::string& name) {
    return Hdf5Id(H5Gcreate2(file, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }

  // No HubbleParam and no Omega: by their presence, readers take a file for a cosmological one.
  bool WriteHeader(hid_t file) const {
    std::array<uint64_t, kGadgetTypes> counts = {};
    for (int type = 0; type < kGadgetTypes; ++type) counts[type] = groups_.count(type);
    const std::array<uint64_t, kGadgetTypes> zeros = {};
    const int32_t one = 1;
    const Hdf5Id header = MakeGroup(file, "Header");
    const auto by_type = [&](const char* name, hid_t type, const auto& values) {
      return PutAttribute(*header, name, type, values.data(), kGadgetTypes);
    };
    return by_type("NumPart_ThisFile", H5T_NATIVE_UINT64, counts) &&
           by_type("NumPart_Total", H5T_NATIVE_UINT64, counts) &&
           by_type("NumPart_Total_HighWord", H5T_NATIVE_UINT32, zeros) &&
           by_type("MassTable", H5T_NATIVE_DOUBLE, zeros) &&
           PutAttribute(*header, "NumFilesPerSnapshot", H5T_NATIVE_INT32, &one) &&
           PutAttribute(*header, "Time", bodies_.time.value_or(0)) &&
           PutAttribute(*header, "Redshift", 0) && PutAttribute(*header, "BoxSize", 0) &&
           PutAttribute(*header, "Code", "Orrery");
  }

  // pynbody takes its time from Time_GYR alone.
  bool WriteParameters(hid_t file) const {
    constexpr double kGigayear = 1e9 * 365.25 * 86400;
    const int32_t off = 0;
    const double time = bodies_.time.value_or(0);
    const Hdf5Id group = MakeGroup(file, "Parameters");
    return PutAttribute(*group, "ComovingIntegrationOn", H5T_NATIVE_INT32, &off) &&
           (constant_ == 0 || PutAttribute(*group, "GravityConstantInternal", constant_)) &&
           (bodies_.units.empty() || PutAttribute(*group, "OrreryUnits", bodies_.units)) &&
           (!HasOwnKernel(writing_) ||
            PutAttribute(*group, "OrrerySofteningKernel", KernelName(bodies_.softening_kernel))) &&
           PutAttribute(*group, "Time_GYR",
                        time * Seconds(sizes_.value_or(kNominalSizes)) / kGigayear) &&
           (sizes_ ? PutSizes(*group, *sizes_) : PutAttribute(*group, "OrreryNominalUnits", 1));
  }

  // Without the group, pynbody would take the numbers for Mpc/h.
  bool WriteUnits(hid_t file) const {
    return PutSizes(*MakeGroup(file, "Units"), sizes_.value_or(kNominalSizes));
  }

  static double Seconds(const UnitSizes& sizes) {
    return sizes.centimetres / sizes.centimetres_per_second;
  }

  static bool PutSizes(hid_t group, const UnitSizes& sizes) {
    return PutAttribute(group, "UnitLength_in_cm", sizes.centimetres) &&
           PutAttribute(group, "UnitMass_in_g", sizes.grams) &&
           PutAttribute(group, "UnitVelocity_in_cm_per_s", sizes.centimetres_per_second) &&
           PutAttribute(group, "UnitTime_in_s", Seconds(sizes));
  }

  // value(body, axis) gives a `Stored`, which is HDF5's `stored`.
  template <typename Stored, int kWidth, typename Value>
  absl::Status Put(hid_t group, int type, const char* name, hid_t stored,
                   const Value& value) const {
    const int rank = kWidth > 1 ? 2 : 1;
    const std::array<hsize_t, 2> shape = {static_cast<hsize_t>(groups_.count(type)), kWidth};
    const Hdf5Id space(H5Screate_simple(rank, shape.data(), nullptr));
    const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_obj_track_times(*creation, false);  // The same bodies give the same bytes.
    const Hdf5Id dataset(
        H5Dcreate2(group, name, stored, *space, H5P_DEFAULT, *creation, H5P_DEFAULT));
    const int64_t first = groups_.first(type);
    const auto fill = [&](int64_t place, char* bytes) {
      const int64_t body = groups_[first + place];
      for (int axis = 0; axis < kWidth; ++axis) {
        const auto number = static_cast<Stored>(value(body, axis));
        std::memcpy(bytes + axis * sizeof number, &number, sizeof number);
      }
    };
    std::array<hsize_t, 2> start = {};
    const auto take = [&](std::string_view bytes) {
      const std::array<hsize_t, 2> block = {bytes.size() / (kWidth * sizeof(Stored)), kWidth};
      const Hdf5Id memory(H5Screate_simple(rank, block.data(), nullptr));
      H5Sselect_hyperslab(*space, H5S_SELECT_SET, start.data(), nullptr, block.data(), nullptr);
      start[0] += block[0];
      writing_.file.CountWritten(std::ssize(bytes));
      return Check(H5Dwrite(*dataset, stored, *memory, *space, H5P_DEFAULT, bytes.data()) >= 0);
    };
    return EncodeRecords(groups_.count(type), kWidth * sizeof(Stored), fill, take);
  }

  template <int kWidth>
  absl::Status PutReals(hid_t group, int type, const char* name,
                        std::span<const double> values) const {
    if (values.empty()) return absl::OkStatus();
    const auto value = [&](int64_t body, int axis) { return values[kWidth * body + axis]; };
    return narrow() ? Put<float, kWidth>(group, type, name, H5T_NATIVE_FLOAT, value)
                    : Put<double, kWidth>(group, type, name, H5T_NATIVE_DOUBLE, value);
  }

  template <typename T>
  absl::Status PutWholes(hid_t group, int type, const char* name,
                         const std::vector<T>& values) const {
    if (values.empty()) return absl::OkStatus();
    return Put<T, 1>(group, type, name, sizeof(T) == 8 ? H5T_NATIVE_INT64 : H5T_NATIVE_INT32,
                     [&](int64_t body, int) { return values[body]; });
  }

  absl::Status WriteType(hid_t file, int type) const {
    const Hdf5Id group = MakeGroup(file, absl::StrCat("PartType", type));
    RETURN_IF_ERROR(PutReals<3>(*group, type, "Coordinates", bodies_.position));
    RETURN_IF_ERROR(PutReals<3>(*group, type, "Velocities", bodies_.velocity));
    RETURN_IF_ERROR(PutReals<1>(*group, type, "Masses", bodies_.mass));
    RETURN_IF_ERROR(PutReals<3>(*group, type, "Acceleration", bodies_.acceleration));
    RETURN_IF_ERROR(PutReals<1>(*group, type, "Potential", bodies_.potential));
    RETURN_IF_ERROR(PutReals<1>(*group, type, "Softenings", softening_));
    RETURN_IF_ERROR(PutReals<1>(*group, type, "OrreryRadii", bodies_.radius));
    RETURN_IF_ERROR(PutWholes(*group, type, "OrrerySystems", bodies_.system));
    RETURN_IF_ERROR(PutWholes(*group, type, "OrreryAbsorbed", bodies_.absorbed));
    if (foreign_types_ && type == 1) {
      RETURN_IF_ERROR(PutWholes(*group, type, "OrreryTypes", bodies_.type));
    }
    const bool negative = std::ranges::any_of(ids_, [](int64_t id) { return id < 0; });
    return Put<int64_t, 1>(*group, type, "ParticleIDs",
                           negative ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64,
                           [&](int64_t body, int) { return ids_.empty() ? body + 1 : ids_[body]; });
  }

  const Writing& writing_;
  const Snapshot& bodies_;
  const Grouping groups_;
  const std::span<const int64_t> ids_;
  std::vector<double> job_softening_;
  const std::span<const double> softening_;
  std::optional<UnitSizes> sizes_;
  double constant_;
  bool foreign_types_ = false;
};

}  // namespace

absl::Status WriteGadgetHdf5(const Writing& writing) {
  const Hdf5Session session;
  return SnapshotWriter(writing).Write();
}

}  // namespace orrery::formats
