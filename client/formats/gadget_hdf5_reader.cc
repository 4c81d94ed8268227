#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/gadget.h"
#include "client/formats/gadget_hdf5.h"
#include "client/formats/gadget_hdf5_parameters.h"
#include "client/formats/hdf5_datasets.h"
#include "client/formats/yt_hdf5.h"

namespace orrery::formats {
namespace {

using DatasetNames = std::initializer_list<const char*>;

enum class Need {
  kAlways,
  kWithoutTable,  // Where the header's mass table has 0.
  kAllOrNone,     // Used if every type has it.
  kWherever,
};

// Calls visit(member, width, need, its datasets' names) for each array, until one fails.
template <typename Visit>
absl::Status ForEachDataset(const Visit& visit) {
  RETURN_IF_ERROR(visit(&Snapshot::position, 3, Need::kAlways, {"Coordinates"}));
  RETURN_IF_ERROR(visit(&Snapshot::velocity, 3, Need::kAlways, {"Velocities", "Velocity"}));
  RETURN_IF_ERROR(
      visit(&Snapshot::mass, 1, Need::kWithoutTable, {"Masses", "Mass", "DynamicalMasses"}));
  RETURN_IF_ERROR(visit(&Snapshot::id, 1, Need::kAllOrNone, {"ParticleIDs"}));
  RETURN_IF_ERROR(visit(&Snapshot::softening, 1, Need::kAllOrNone, {"Softenings", "Softening"}));
  RETURN_IF_ERROR(visit(&Snapshot::radius, 1, Need::kAllOrNone, {"OrreryRadii"}));
  RETURN_IF_ERROR(visit(&Snapshot::system, 1, Need::kAllOrNone, {"OrrerySystems"}));
  RETURN_IF_ERROR(visit(&Snapshot::absorbed, 1, Need::kAllOrNone, {"OrreryAbsorbed"}));
  return visit(&Snapshot::type, 1, Need::kWherever, {"OrreryTypes"});
}

// Null if the group has none of them.
const char* FindDataset(hid_t file, const std::string& group, DatasetNames names) {
  const auto found = std::ranges::find_if(
      names, [&](const char* name) { return HasMember(file, absl::StrCat(group, "/", name)); });
  return found == names.end() ? nullptr : *found;
}

std::string GroupOfType(size_t type) { return absl::StrCat("/PartType", type); }

absl::StatusOr<Hdf5Id> OpenSnapshot(const InputFile& input) {
  const bool alias = input.path().empty();
  const Hdf5Id access = Hdf5Access(alias);
  Hdf5Id file(H5Fopen((alias ? input.alias() : input.path()).c_str(), H5F_ACC_RDONLY, *access));
  if (file.ok()) return file;
  return Malformed(input.name(),
                   absl::StrCat("this HDF5 file does not open (", Hdf5Problem(),
                                "); it is truncated, damaged or still being written"));
}

absl::StatusOr<std::vector<int64_t>> ReadCounts(const std::string& name, hid_t file,
                                                const char* attribute) {
  std::vector<int64_t> counts;
  for (const double count : NumbersAttribute(file, "Header", attribute)) {
    if (!(count >= 0 && count <= kMostFileBodies) || count != std::trunc(count)) {
      return Truncated(name, absl::StrCat(attribute, " holds ", count));
    }
    counts.push_back(static_cast<int64_t>(count));
  }
  return counts;
}

// For a type that the header does not count, as in files that scripts write.
int64_t CountCoordinates(hid_t file, size_t type) {
  const std::string group = GroupOfType(type);
  return HasMember(file, group) ? CountValues(file, group + "/Coordinates") / 3 : 0;
}

absl::Status ReadCensus(const std::string& name, hid_t file, GadgetHeader& header) {
  ASSIGN_OR_RETURN(header.counts, ReadCounts(name, file, "NumPart_ThisFile"));
  ASSIGN_OR_RETURN(header.totals, ReadCounts(name, file, "NumPart_Total"));
  ASSIGN_OR_RETURN(auto high, ReadCounts(name, file, "NumPart_Total_HighWord"));
  ASSIGN_OR_RETURN(const auto files, ReadCounts(name, file, "NumFilesPerSnapshot"));
  header.files = files.empty() ? 1 : files[0];
  header.masses = NumbersAttribute(file, "Header", "MassTable");
  if (header.counts.size() > kMostGadgetTypes) {
    return Malformed(name, absl::StrCat("it has more than ", kMostGadgetTypes, " types"));
  }
  const size_t counted = header.counts.size();
  header.counts.resize(kMostGadgetTypes);
  header.totals.resize(kMostGadgetTypes);
  header.masses.resize(kMostGadgetTypes);
  high.resize(kMostGadgetTypes);
  for (size_t type = 0; type < kMostGadgetTypes; ++type) {
    const int64_t held = CountCoordinates(file, type);
    if (type >= counted) header.counts[type] = held;
    if (header.counts[type] == 0 && held > 0) {
      return Truncated(name,
                       absl::StrCat("it counts no bodies of type ", type, ", but holds ", held));
    }
    if (high[type] >= kMostFileBodies >> 32) return Truncated(name, "its totals are absurd");
    // SWIFT's totals may be whole already.
    header.totals[type] |= high[type] << 32;
  }
  return absl::OkStatus();
}

void ReadSetting(hid_t file, GadgetHeader& header) {
  const auto flag = [&](const char* path, const char* name, std::optional<bool>& value) {
    if (const std::optional<double> number = NumberAttribute(file, path, name))
      value = *number != 0;
  };
  header.time = NumberAttribute(file, "Header", "Time");
  header.redshift = NumberAttribute(file, "Header", "Redshift").value_or(0);
  header.box = NumberAttribute(file, "Header", "BoxSize").value_or(0);
  header.omega_matter = NumberAttribute(file, "Header", "Omega0").value_or(0);
  flag("Header", "ComovingIntegrationOn", header.cosmological);
  flag("Parameters", "ComovingIntegrationOn", header.cosmological);
  flag("Cosmology", "Cosmological run", header.cosmological);
  if (HasAttribute(file, "Config", "SELFGRAVITY")) {
    header.periodic = HasAttribute(file, "Config", "PERIODIC");
  }
  flag("RuntimePars", "PeriodicBoundariesOn", header.periodic);
  flag("Parameters", "PeriodicBoundariesOn", header.periodic);
  flag("Parameters", "InitialConditions:periodic", header.periodic);
}

absl::Status InspectGroup(const std::string& name, hid_t file, size_t type, GadgetHeader& header) {
  const std::string group = GroupOfType(type);
  const int64_t count = header.counts[type];
  const Hdf5Id members(H5Gopen2(file, group.c_str(), H5P_DEFAULT));
  if (!members.ok()) {
    return Truncated(name, absl::StrCat("it counts ", count, " bodies of type ", type,
                                        ", but has no group ", group));
  }
  std::vector<std::string> unused = MemberNames(*members);
  RETURN_IF_ERROR(ForEachDataset([&](auto, int width, Need need, DatasetNames names) {
    const char* found = FindDataset(file, group, names);
    if (found != nullptr) std::erase(unused, found);
    if (need == Need::kWithoutTable && header.masses[type] != 0) {
      if (found != nullptr) unused.push_back(absl::StrCat(found, " (MassTable overrides it)"));
      return absl::OkStatus();
    }
    if (found == nullptr) {
      if (need > Need::kWithoutTable) return absl::OkStatus();
      return Malformed(name,
                       absl::StrCat(group, " has no ", *names.begin(),
                                    need == Need::kAlways ? "" : ", and MassTable has 0 for it",
                                    "; bodies need masses, positions and velocities"));
    }
    if (need == Need::kAllOrNone) header.optional_arrays[*names.begin()] += count;
    return CheckDataset({name, file, absl::StrCat(group, "/", found), count, width});
  }));
  if (IsUnsigned(file, group + "/ParticleIDs")) header.unsigned_ids = true;
  header.unused_arrays.insert(unused.begin(), unused.end());
  return absl::OkStatus();
}

absl::StatusOr<GadgetHeader> InspectHdf5(InputFile& input) {
  ASSIGN_OR_RETURN(const Hdf5Id file, OpenSnapshot(input));
  GadgetHeader header;
  RETURN_IF_ERROR(ReadCensus(input.name(), *file, header));
  if (!HasMember(*file, "Header") && std::ranges::max(header.counts) == 0) {
    return Malformed(input.name(),
                     "this HDF5 file is no GADGET snapshot, which has /Header and groups such as "
                     "/PartType1 with Coordinates, Velocities and Masses");
  }
  ReadSetting(*file, header);
  for (size_t type = 0; type < header.counts.size(); ++type) {
    if (header.counts[type] > 0) RETURN_IF_ERROR(InspectGroup(input.name(), *file, type, header));
  }
  return header;
}

absl::Status LoadHdf5(InputFile& input, const GadgetHeader& piece, const GadgetHeader& whole,
                      std::span<const int64_t> first, Snapshot& bodies) {
  ASSIGN_OR_RETURN(const Hdf5Id file, OpenSnapshot(input));
  for (size_t type = 0; type < piece.counts.size(); ++type) {
    if (piece.counts[type] == 0) continue;
    const std::string group = GroupOfType(type);
    RETURN_IF_ERROR(ForEachDataset([&](auto member, int width, Need need, DatasetNames names) {
      const char* found = FindDataset(*file, group, names);
      if (found == nullptr || (need == Need::kWithoutTable && piece.masses[type] != 0) ||
          (need == Need::kAllOrNone && !whole.optional_arrays.contains(*names.begin()))) {
        return absl::OkStatus();
      }
      auto& values = bodies.*member;
      if (values.empty()) Allocate(values, std::ssize(bodies.mass));
      const bool ids = static_cast<void*>(&values) == &bodies.id;
      return ReadDataset(
          {input.name(), *file, absl::StrCat(group, "/", found), piece.counts[type], width, ids},
          values.data() + width * first[type]);
    }));
  }
  return absl::OkStatus();
}

}  // namespace

bool LooksLikeHdf5(std::string_view head) {
  // The signature follows any block of the user's.
  for (size_t offset = 0; offset < head.size(); offset = std::max<size_t>(512, 2 * offset)) {
    if (head.substr(offset).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

absl::StatusOr<Reading> ReadGadgetHdf5(InputFile& file, const ReadOptions& /*options*/) {
  const Hdf5Session session;
  ASSIGN_OR_RETURN(const Hdf5Id opened, OpenSnapshot(file));
  if (SavedByYt(*opened)) return ReadYtParticles(file.name(), *opened);
  ASSIGN_OR_RETURN(Reading reading, ReadGadgetPieces(file, InspectHdf5, LoadHdf5));
  ReadGadgetParameters(file.name(), *opened, reading);
  return reading;
}

}  // namespace orrery::formats
