#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/hdf5_datasets.h"
#include "client/formats/text_fields.h"
#include "client/formats/yt_hdf5.h"

namespace orrery::formats {
namespace {

// The sizes of a file's units, in cgs.
class YtUnits {
 public:
  explicit YtUnits(hid_t file) {
    // As the unyt package has them, so that what yt has converted is converted back.
    constexpr double kParsec = 3.0856775809623245e18;
    constexpr double kYear = 365.25 * 86400;
    const double scale = 1 / (1 + NumberAttribute(file, "/", "current_redshift").value_or(0));
    sizes_ = {{"cm", 1},
              {"m", 100},
              {"km", 1e5},
              {"AU", 1.49597870750e13},
              {"pc", kParsec},
              {"kpc", 1e3 * kParsec},
              {"Mpc", 1e6 * kParsec}};
    for (const auto& [symbol, size] : std::map(sizes_)) sizes_[symbol + "cm"] = size * scale;
    sizes_.insert({{"g", 1},
                   {"kg", 1000},
                   {"Msun", 1.98841586e33},
                   {"s", 1},
                   {"day", 86400},
                   {"yr", kYear},
                   {"Myr", 1e6 * kYear},
                   {"Gyr", 1e9 * kYear},
                   {"sqrt(a)", std::sqrt(scale)},
                   {"h", NumberAttribute(file, "/", "hubble_constant").value_or(1)}});
    for (const std::string kind : {"length", "mass", "time", "velocity"}) {
      sizes_["code_" + kind] = Attribute(file, kind + "_unit");
    }
    if (std::isnan(Size("code_velocity"))) sizes_["code_velocity"] = Size("code_length/code_time");
  }

  // Of a product such as "km/s"; NaN if it is not known.
  double Size(std::string_view unit) const {
    double size = 1;
    for (bool divide = false;;) {
      const size_t end = unit.find_first_of("*/");
      const auto factor = sizes_.find(std::string(unit.substr(0, end)));
      if (factor == sizes_.end()) return NAN;
      size = divide ? size / factor->second : size * factor->second;
      if (end == std::string_view::npos) return size;
      divide = unit[end] == '/';
      unit.remove_prefix(end + 1);
    }
  }

  // In cgs; NaN if it is absent.
  double Attribute(hid_t file, const std::string& name) const {
    return NumberAttribute(file, "/", name).value_or(NAN) *
           Size(TextAttribute(file, "/", name + "_units"));
  }

 private:
  std::map<std::string, double> sizes_;
};

// The fields of one particle type. A vector is one dataset, or one for each axis.
struct YtGroup {
  std::string path;
  int64_t count = 0;
  std::optional<int32_t> type;
  std::vector<std::string> mass, position, velocity, id;
};

std::optional<int32_t> YtType(const std::string& group) {
  constexpr std::string_view kNumbered = "PartType";
  if (int32_t type = 0;
      group.starts_with(kNumbered) && absl::SimpleAtoi(group.substr(kNumbered.size()), &type)) {
    return type;
  }
  const std::map<std::string, int32_t> named = {{"Gas", 0},  {"Halo", 1},  {"DarkMatter", 1},
                                                {"Disk", 2}, {"Bulge", 3}, {"Stars", 4},
                                                {"Bndry", 5}};
  const auto found = named.find(group);
  return found == named.end() ? std::nullopt : std::optional(found->second);
}

// With a count of 0 if it does not hold whole bodies.
YtGroup FindYtFields(hid_t file, const std::string& name) {
  YtGroup group{.path = "/" + name, .type = YtType(name)};
  const auto find = [&](std::initializer_list<const char*> fields) -> std::vector<std::string> {
    for (const char* field : fields) {
      const std::string path = absl::StrCat(group.path, "/", field);
      if (HasMember(file, path)) return {path};
      std::vector<std::string> axes = {path + "_x", path + "_y", path + "_z"};
      if (std::ranges::all_of(axes, [&](const auto& axis) { return HasMember(file, axis); })) {
        return axes;
      }
    }
    return {};
  };
  group.mass = find({"Masses", "Mass", "particle_mass"});
  group.position = find({"Coordinates", "particle_position"});
  group.velocity = find({"Velocities", "particle_velocity"});
  group.id = find({"ParticleIDs", "particle_index"});
  if (group.mass.size() == 1 && !group.position.empty() && !group.velocity.empty()) {
    group.count = CountValues(file, group.mass[0]);
  }
  return group;
}

int64_t CountYtBodies(const std::vector<YtGroup>& groups) {
  int64_t count = 0;
  for (const YtGroup& group : groups) count += group.count;
  return count;
}

// "all" and "nbody" repeat the particles of the other groups, without their types.
std::vector<YtGroup> ChooseYtGroups(hid_t file, std::set<std::string>& unused) {
  std::vector<YtGroup> typed;
  YtGroup all;
  for (const std::string& name : MemberNames(file)) {
    unused.insert("/" + name);
    YtGroup group = FindYtFields(file, name);
    if (name != "all" && name != "nbody") {
      if (group.count > 0) typed.push_back(std::move(group));
    } else if (group.count > all.count) {
      all = std::move(group);
    }
  }
  if (all.count > CountYtBodies(typed)) typed = {all};
  std::ranges::stable_sort(typed, {}, &YtGroup::type);
  for (const YtGroup& group : typed) unused.erase(group.path);
  return typed;
}

class YtReader {
 public:
  YtReader(const std::string& name, hid_t file) : name_(name), file_(file), units_(file) {}

  absl::StatusOr<Reading> Read() const {
    std::set<std::string> unused;
    const std::vector<YtGroup> groups = ChooseYtGroups(file_, unused);
    if (groups.empty()) {
      return Malformed(name_,
                       "this file of yt's holds no bodies; save the fields particle_mass, "
                       "particle_position and particle_velocity");
    }
    const bool ids = std::ranges::all_of(groups, [](const auto& g) { return g.id.size() == 1; });
    for (const YtGroup& group : groups) {
      RETURN_IF_ERROR(Check(group.mass, group.count, 1));
      RETURN_IF_ERROR(Check(group.position, group.count, 3));
      RETURN_IF_ERROR(Check(group.velocity, group.count, 3));
      if (ids) RETURN_IF_ERROR(Check(group.id, group.count, 1));
    }
    Reading reading{.format = "yt"};
    Snapshot& bodies = reading.snapshot;
    const int64_t count = CountYtBodies(groups);
    Allocate(bodies.mass, count);
    Allocate(bodies.position, 3 * count);
    Allocate(bodies.velocity, 3 * count);
    if (ids) Allocate(bodies.id, count);
    const bool types =
        std::ranges::all_of(groups, [](const auto& g) { return g.type.has_value(); });
    int64_t first = 0;
    for (const YtGroup& group : groups) {
      const int64_t rows = group.count;
      RETURN_IF_ERROR(Load(group.mass, rows, 1, "code_mass", &bodies.mass[first]));
      RETURN_IF_ERROR(Load(group.position, rows, 3, "code_length", &bodies.position[3 * first]));
      RETURN_IF_ERROR(Load(group.velocity, rows, 3, "code_velocity", &bodies.velocity[3 * first]));
      if (ids) {
        RETURN_IF_ERROR(ReadDataset({name_, file_, group.id[0], rows, 1, /*keeps_bits=*/true},
                                    &bodies.id[first]));
      }
      if (types) bodies.type.insert(bodies.type.end(), rows, group.type.value_or(1));
      first += rows;
    }
    NoteGas(name_, std::ranges::count(bodies.type, 0), reading);
    const auto unsigned_ids = [&](const YtGroup& group) { return IsUnsigned(file_, group.id[0]); };
    if (ids && std::ranges::any_of(groups, unsigned_ids)) NoteWrappedIds(name_, reading);
    ReadYtSetting(reading);
    NoteUnused(name_, unused, reading);
    return reading;
  }

 private:
  absl::Status Check(const std::vector<std::string>& paths, int64_t rows, int width) const {
    for (const std::string& path : paths) {
      RETURN_IF_ERROR(CheckDataset({name_, file_, path, rows, paths.size() == 1 ? width : 1}));
    }
    return absl::OkStatus();
  }

  absl::Status Load(const std::vector<std::string>& paths, int64_t rows, int width,
                    const std::string& code_unit, double* values) const {
    const int64_t stride = std::ssize(paths);
    std::vector<double> axis_values(stride == 1 ? 0 : rows);
    for (int64_t axis = 0; axis < stride; ++axis) {
      const std::string unit = TextAttribute(file_, paths[axis].c_str(), "units");
      const double factor = unit == code_unit ? 1 : units_.Size(unit) / units_.Size(code_unit);
      if (!(factor > 0 && std::isfinite(factor))) {
        return Malformed(name_,
                         absl::StrCat(paths[axis], " is in ", Quote(unit),
                                      ", which Orrery cannot convert; save it in ", code_unit));
      }
      const Hdf5Place place{name_, file_, paths[axis], rows, stride == 1 ? width : 1};
      double* const read = stride == 1 ? values : axis_values.data();
      RETURN_IF_ERROR(ReadDataset(place, read));
      for (int64_t i = 0; i < rows * place.width; ++i) values[i * stride + axis] = factor * read[i];
    }
    return absl::OkStatus();
  }

  void ReadYtSetting(Reading& reading) const {
    Snapshot& bodies = reading.snapshot;
    const UnitSizes sizes{units_.Size("code_length"), units_.Size("code_mass"),
                          units_.Size("code_velocity")};
    reading.needs_units = true;
    if (std::isfinite(sizes.centimetres + sizes.grams + sizes.centimetres_per_second)) {
      bodies.unit_sizes = sizes;
    }
    const double factor = units_.Size(TextAttribute(file_, "/", "current_time_units")) /
                          units_.Size("code_length/code_velocity");
    const std::optional<double> time = NumberAttribute(file_, "/", "current_time");
    if (time && std::isfinite(factor)) {
      bodies.time = std::abs(factor - 1) < 1e-12 ? *time : *time * factor;
    }
    if (NumberAttribute(file_, "/", "cosmological_simulation").value_or(0) != 0) {
      const double redshift = NumberAttribute(file_, "/", "current_redshift").value_or(0);
      NoteCosmological(name_, absl::StrCat("redshift ", redshift), reading);
    } else if (const double box = NumberAttribute(file_, "/", "BoxSize").value_or(0); box > 0) {
      NotePeriodic(name_, absl::StrCat("of side ", box), reading);
    }
  }

  const std::string& name_;
  hid_t file_;
  YtUnits units_;
};

}  // namespace

bool SavedByYt(hid_t file) { return TextAttribute(file, "/", "data_type").starts_with("yt_"); }

absl::StatusOr<Reading> ReadYtParticles(const std::string& name, hid_t file) {
  return YtReader(name, file).Read();
}

}  // namespace orrery::formats
