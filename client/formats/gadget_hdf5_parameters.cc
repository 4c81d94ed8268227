#include "client/formats/gadget_hdf5_parameters.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/formats/binary_reading.h"
#include "client/formats/gadget.h"

namespace orrery::formats {
namespace {

using AttributeNames = std::initializer_list<const char*>;

// The first that the file has, in the places where codes keep their parameters.
std::optional<double> FindSnapshotParameter(hid_t file, AttributeNames names) {
  for (const char* path : {"Units", "Parameters", "Header"}) {
    for (const char* name : names) {
      if (const std::optional<double> value = NumberAttribute(file, path, name)) return value;
    }
  }
  return std::nullopt;
}

// As GADGET, GIZMO and SWIFT name them.
void ReadStatedUnits(hid_t file, Snapshot& bodies) {
  const auto find = [&](AttributeNames names) {
    return FindSnapshotParameter(file, names).value_or(0);
  };
  UnitSizes sizes{find({"UnitLength_in_cm", "UnitLength_In_CGS", "Unit length in cgs (U_L)"}),
                  find({"UnitMass_in_g", "UnitMass_In_CGS", "Unit mass in cgs (U_M)"}),
                  find({"UnitVelocity_in_cm_per_s", "UnitVelocity_In_CGS"})};
  const double seconds = find({"UnitTime_in_s", "Unit time in cgs (U_t)"});
  if (sizes.centimetres_per_second == 0 && seconds != 0) {
    sizes.centimetres_per_second = sizes.centimetres / seconds;
  }
  bodies.units = TextAttribute(file, "Parameters", "OrreryUnits");
  bodies.gravitational_constant =
      NumberAttribute(file, "PhysicalConstants/InternalUnits", "newton_G")
          .value_or(find({"GravityConstantInternal", "Gravitational_Constant_In_Code_Inits",
                          "PhysicalConstants:G"}));
  // A run without dimensions sets G, and leaves the sizes at 1.
  const bool nominal =
      sizes == kNominalSizes && (bodies.gravitational_constant > 1e-6 ||
                                 HasAttribute(file, "Parameters", "OrreryNominalUnits"));
  if (sizes.centimetres != 0 && sizes.grams != 0 && sizes.centimetres_per_second != 0 && !nominal) {
    bodies.unit_sizes = sizes;
  }
}

// GADGET-4 and AREPO keep one for each class of types. They count if every body has one.
void ReadClassSoftenings(hid_t file, Snapshot& bodies) {
  const auto find = [&](const auto&... parts) {
    return NumberAttribute(file, "Parameters", absl::StrCat(parts...));
  };
  std::vector<double> by_type(kMostGadgetTypes, NAN);
  for (int type = 0; type < kMostGadgetTypes; ++type) {
    for (const char* word : {"Class", "Type"}) {
      const std::optional<double> number = find("Softening", word, "OfPartType", type);
      if (number) by_type[type] = find("SofteningComoving", word, *number).value_or(NAN);
    }
  }
  const auto known = [&](int32_t type) {
    return type >= 0 && type < kMostGadgetTypes && by_type[type] >= 0;
  };
  if (!std::ranges::all_of(bodies.type, known)) return;
  Allocate(bodies.softening, std::ssize(bodies.type));
  std::ranges::transform(bodies.type, bodies.softening.begin(),
                         [&](int32_t type) { return by_type[type]; });
  bodies.softening_kernel = SofteningKernel::kSpline;
}

// The lengths of all these codes are Plummer's equivalents, as ours are.
void ReadKernel(const std::string& name, hid_t file, Reading& reading) {
  SofteningKernel& kernel = reading.snapshot.softening_kernel;
  const std::string ours = TextAttribute(file, "Parameters", "OrrerySofteningKernel");
  const std::string swifts = TextAttribute(file, "GravityScheme", "Softening style");
  if (const std::optional<SofteningKernel> known = FindKernel(ours)) {
    kernel = *known;
  } else if (!ours.empty()) {
    NoteUnused(name, {"the softening kernel " + ours}, reading);
  } else if (!swifts.empty() || TextAttribute(file, "Header", "Code") == "SWIFT") {
    kernel = SofteningKernel::kSpline;
    if (swifts.starts_with("Gadget")) return;
    reading.notes.push_back(name +
                            ": SWIFT's Wendland softening is taken as the cubic spline, the "
                            "nearest kernel that Orrery has");
  } else if (HasAttribute(file, "Parameters", "SofteningComovingClass0") ||
             HasAttribute(file, "Parameters", "SofteningComovingType0")) {
    kernel = SofteningKernel::kSpline;
  }
}

}  // namespace

void ReadGadgetParameters(const std::string& name, hid_t file, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  ReadStatedUnits(file, bodies);
  if (bodies.softening.empty()) ReadClassSoftenings(file, bodies);
  if (!bodies.softening.empty()) ReadKernel(name, file, reading);
}

}  // namespace orrery::formats
