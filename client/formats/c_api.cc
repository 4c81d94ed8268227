#include "client/formats/c_api.h"

#include <array>
#include <cmath>
#include <exception>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/formats.h"
#include "client/formats/systems.h"
#include "client/formats/unit_names.h"

struct OrreryBodies {
  orrery::formats::ReadOptions options;
  orrery::formats::WriteOptions write_options;
  orrery::formats::Reading reading;
  std::array<std::vector<double>, orrery::formats::kElements> elements;
  std::string error;
  bool from_elements = false;
  std::string number;  // What orrery_get() last spelled out.
};

namespace orrery::formats {
namespace {

struct NamedArray {
  const char* name;
  std::variant<std::vector<double>*, std::vector<int64_t>*, std::vector<int32_t>*> values;
  int64_t columns = 1;
};

std::vector<NamedArray> NameArrays(OrreryBodies& bodies) {
  Snapshot& snapshot = bodies.reading.snapshot;
  std::vector<NamedArray> arrays = {
      {"mass", &snapshot.mass},
      {"position", &snapshot.position, 3},
      {"velocity", &snapshot.velocity, 3},
      {"id", &snapshot.id},
      {"type", &snapshot.type},
      {"acceleration", &snapshot.acceleration, 3},
      {"potential", &snapshot.potential},
      {"softening", &snapshot.softening},
      {"radius", &snapshot.radius},
      {"system", &snapshot.system},
      {"absorbed", &snapshot.absorbed},
  };
  for (int i = 0; i < kElements; ++i) {
    arrays.push_back({ElementName(static_cast<Element>(i)), &bodies.elements[i]});
  }
  return arrays;
}

OrreryArray DescribeArray(const NamedArray& named) {
  const auto describe = [&]<typename T>(std::vector<T>* values) {
    const char* dtype = std::is_floating_point_v<T> ? "float64"
                        : sizeof(T) == 8            ? "int64"
                                                    : "int32";
    return OrreryArray{named.name, dtype, std::ssize(*values) / named.columns, named.columns,
                       values->data()};
  };
  return std::visit(describe, named.values);
}

absl::Status MakeArray(const std::string& name, int64_t rows, OrreryBodies& bodies,
                       OrreryArray& array) {
  for (const NamedArray& named : NameArrays(bodies)) {
    if (name != named.name) continue;
    if (rows < 0 || rows > INT64_MAX / named.columns) {
      return absl::InvalidArgumentError(absl::StrCat(name, ": cannot have ", rows, " rows"));
    }
    std::visit([&](auto* values) { Allocate(*values, rows * named.columns); }, named.values);
    array = DescribeArray(named);
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(name + ": is no array of bodies, and no orbital element");
}

Coordinates KindOfElements(const OrreryBodies& bodies) {
  const Coordinates kind = bodies.options.elements;
  return kind == Coordinates::kCartesian ? Coordinates::kJacobi : kind;
}

absl::StatusOr<std::vector<Element>> GivenElements(const OrreryBodies& bodies) {
  std::vector<Element> given;
  for (int i = 0; i < kElements; ++i) {
    const auto element = static_cast<Element>(i);
    if (bodies.elements[i].empty()) continue;
    if (bodies.elements[i].size() != bodies.reading.snapshot.mass.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat(ElementName(element), ": needs as many rows as mass"));
    }
    if (!given.empty() && Family(given.back()) == Family(element)) {
      return absl::InvalidArgumentError(absl::StrCat(ElementName(element), ": says what ",
                                                     ElementName(given.back()),
                                                     " does; give one of them"));
    }
    given.push_back(element);
  }
  if (given.empty() || Family(given.front()) != Element::kAxis) {
    return absl::InvalidArgumentError("a: is required, or else period or q");
  }
  return given;
}

absl::Status PlaceEverySystem(OrreryBodies& bodies) {
  Snapshot& snapshot = bodies.reading.snapshot;
  ASSIGN_OR_RETURN(const std::vector<Element> given, GivenElements(bodies));
  snapshot.position.resize(3 * snapshot.mass.size());
  snapshot.velocity.resize(3 * snapshot.mass.size());
  if (!snapshot.consistent()) return absl::InvalidArgumentError("the arrays differ in length");
  const std::vector<int64_t> bounds = SystemBounds(snapshot);
  std::vector<Orbit> orbits;
  for (size_t system = 0; system + 1 < bounds.size(); ++system) {
    const int64_t first = bounds[system];
    const auto describe = [&](int64_t place) {
      if (snapshot.system.empty()) return absl::StrCat("body ", place);
      return absl::StrCat("body ", place, " of system ", snapshot.system[first]);
    };
    orbits.assign(bounds[system + 1] - first, {});
    const int64_t centre = FindCentre(snapshot, first, std::ssize(orbits));
    for (int64_t place = 0; place < std::ssize(orbits); ++place) {
      for (const Element element : given) {
        const double value = bodies.elements[static_cast<int>(element)][first + place];
        const bool sized = Family(element) == Element::kAxis && std::abs(value) > 0;
        if (place == centre ? sized : !std::isfinite(value)) {
          return absl::InvalidArgumentError(absl::StrCat(
              ElementName(element), ": is ", value, " for ", describe(place),
              place == centre ? ", the centre, which has no orbit; put the star first, with 0"
                              : "; it must be finite"));
        }
        orbits[place].Set(element, value);
      }
    }
    RETURN_IF_ERROR(PlaceOnOrbits(orbits, KindOfElements(bodies), first, describe, snapshot));
  }
  bodies.elements = {};
  return absl::OkStatus();
}

absl::Status FindEveryOrbit(OrreryBodies& bodies) {
  const Snapshot& snapshot = bodies.reading.snapshot;
  if (snapshot.mass.empty() || snapshot.position.empty() || snapshot.velocity.empty() ||
      !snapshot.consistent()) {
    return absl::InvalidArgumentError("orbital elements need masses, positions and velocities");
  }
  bodies.elements = {};
  const std::vector<int64_t> bounds = SystemBounds(snapshot);
  for (size_t i = 0; i + 1 < bounds.size(); ++i) {
    ASSIGN_OR_RETURN(
        const std::vector<Orbit> orbits,
        FindOrbits(snapshot, bounds[i], bounds[i + 1] - bounds[i], KindOfElements(bodies)));
    for (const Element element : {Element::kAxis, Element::kEccentricity, Element::kInclination,
                                  Element::kNode, Element::kPeriapsis, Element::kMeanAnomaly}) {
      for (const Orbit& orbit : orbits) {
        bodies.elements[static_cast<int>(element)].push_back(orbit[element]);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status SetProperty(const std::string& name, const std::string& value, OrreryBodies& bodies) {
  const auto expected = [&](const char* what) {
    return absl::InvalidArgumentError(absl::StrCat(name, ": is \"", value, "\", expected ", what));
  };
  ReadOptions& options = bodies.options;
  Snapshot& snapshot = bodies.reading.snapshot;
  WriteOptions& writing = bodies.write_options;
  double number = 0;
  if (name == "units") {
    ASSIGN_OR_RETURN(const UnitSystem* units, FindUnits(value));
    snapshot.units = options.units = units->name;
  } else if (name == "G") {
    if (!absl::SimpleAtod(value, &number) || !std::isfinite(number) || number <= 0) {
      return expected("a positive number");
    }
    snapshot.gravitational_constant = options.gravitational_constant = number;
  } else if (name == "time") {
    if (!absl::SimpleAtod(value, &number) || !std::isfinite(number)) return expected("a number");
    snapshot.time = number;
  } else if (name == "unit_sizes") {
    snapshot.unit_sizes = ParseUnitSizes(value);
    if (!snapshot.unit_sizes) return expected("three positive numbers");
  } else if (name == "softening_kernel") {
    const std::optional<SofteningKernel> kernel = FindKernel(value);
    if (!kernel) return expected("plummer or spline");
    snapshot.softening_kernel = *kernel;
  } else if (name == "format") {
    writing.format = value;
  } else if (name == "float32" || name == "frame") {
    if (!absl::SimpleAtob(value, name == "frame" ? &writing.frame : &writing.float32))
      return expected("0 or 1");
  } else if (name == "job_softening") {
    const size_t length = value.find('=') + 1;
    int32_t type = 0;
    if (!absl::SimpleAtod(value.substr(length), &number) ||
        (length > 0 && !absl::SimpleAtoi(value.substr(0, length - 1), &type))) {
      return expected("EPS or TYPE=EPS");
    }
    (length > 0 ? writing.type_softenings[type] : writing.softening) = number;
  } else if (name == "system_names") {
    snapshot.system_names.push_back(value);
  } else if (name == "skip_bad_rows") {
    if (!absl::SimpleAtob(value, &options.skip_bad_rows)) return expected("0 or 1");
  } else if (name == "columns") {
    options.columns = value;
  } else if (name == "decimal_mark") {
    if (value != "." && value != ",") return expected(R"("." or ",")");
    options.decimal_mark = value == "." ? DecimalMark::kPoint : DecimalMark::kComma;
  } else if (name == "elements") {
    if (value != "jacobi" && value != "heliocentric") return expected("jacobi or heliocentric");
    options.elements = value == "jacobi" ? Coordinates::kJacobi : Coordinates::kHeliocentric;
  } else if (name == "angles") {
    if (value != "degrees" && value != "radians") return expected("degrees or radians");
    options.angles = value == "degrees" ? AngleUnit::kDegrees : AngleUnit::kRadians;
  } else {
    return absl::InvalidArgumentError(name + ": is no property of bodies or of their files");
  }
  return absl::OkStatus();
}

const char* GetProperty(std::string_view name, int64_t index, OrreryBodies& bodies) {
  const auto item = [&](const std::vector<std::string>& items) {
    return index >= 0 && index < std::ssize(items) ? items[index].c_str() : nullptr;
  };
  const Snapshot& snapshot = bodies.reading.snapshot;
  if (name == "system_names") return item(snapshot.system_names);
  if (name == "notes") return item(bodies.reading.notes);
  if (index != 0) return nullptr;
  if (name == "units" && !snapshot.units.empty()) return snapshot.units.c_str();
  if (name == "softening_kernel") return KernelName(snapshot.softening_kernel);
  if (name == "from_elements" && bodies.from_elements) return "1";
  if (name == "needs_units" && bodies.reading.needs_units) return "1";
  if (name == "G" && snapshot.gravitational_constant != 0) {
    bodies.number = absl::StrFormat("%.17g", snapshot.gravitational_constant);
  } else if (name == "time" && snapshot.time) {
    bodies.number = absl::StrFormat("%.17g", *snapshot.time);
  } else if (name == "unit_sizes" && snapshot.unit_sizes) {
    bodies.number = FormatUnitSizes(*snapshot.unit_sizes);
  } else {
    return nullptr;
  }
  return bodies.number.c_str();
}

// No exception may reach the caller, and a failed allocation is one.
template <typename Work>
int Answer(OrreryBodies& bodies, const Work& work) {
  absl::Status status;
  try {
    status = work();
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("there is not enough memory for the bodies");
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  bodies.error = std::string(status.message());
  return status.raw_code();
}

}  // namespace
}  // namespace orrery::formats

namespace formats = orrery::formats;

OrreryBodies* orrery_new() { return new (std::nothrow) OrreryBodies; }

void orrery_free(OrreryBodies* bodies) { delete bodies; }

const char* orrery_error(const OrreryBodies* bodies) { return bodies->error.c_str(); }

int orrery_get_array(OrreryBodies* bodies, int64_t index, OrreryArray* array) {
  return formats::Answer(*bodies, [&] {
    const std::vector<formats::NamedArray> arrays = formats::NameArrays(*bodies);
    if (index < 0 || index >= std::ssize(arrays)) {
      return absl::OutOfRangeError(absl::StrCat("there is no array ", index));
    }
    *array = formats::DescribeArray(arrays[index]);
    return absl::OkStatus();
  });
}

int orrery_make_array(OrreryBodies* bodies, const char* name, int64_t rows, OrreryArray* array) {
  return formats::Answer(*bodies, [&] { return formats::MakeArray(name, rows, *bodies, *array); });
}

int orrery_set(OrreryBodies* bodies, const char* name, const char* value) {
  return formats::Answer(*bodies, [&] { return formats::SetProperty(name, value, *bodies); });
}

const char* orrery_get(OrreryBodies* bodies, const char* name, int64_t index) {
  return formats::GetProperty(name, index, *bodies);
}

int orrery_read(OrreryBodies* bodies, const char* path) {
  return formats::Answer(*bodies, [&] {
    ASSIGN_OR_RETURN(bodies->reading, formats::ReadBodies(path, bodies->options));
    bodies->from_elements = !bodies->reading.orbits.empty();
    bodies->reading.orbits = std::vector<formats::Orbit>();  // They are larger than the bodies.
    return absl::OkStatus();
  });
}

int orrery_write(OrreryBodies* bodies, const char* path) {
  return formats::Answer(*bodies, [&] {
    bodies->write_options.coordinates = bodies->options.elements;
    ASSIGN_OR_RETURN(bodies->reading.notes,
                     formats::WriteBodies(path, bodies->reading.snapshot, bodies->write_options));
    return absl::OkStatus();
  });
}

int orrery_place_on_orbits(OrreryBodies* bodies) {
  return formats::Answer(*bodies, [&] { return formats::PlaceEverySystem(*bodies); });
}

int orrery_find_orbits(OrreryBodies* bodies) {
  return formats::Answer(*bodies, [&] { return formats::FindEveryOrbit(*bodies); });
}
