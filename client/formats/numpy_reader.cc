#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/numpy.h"
#include "client/formats/numpy_header.h"
#include "client/formats/text_columns.h"
#include "client/formats/text_fields.h"
#include "client/formats/unit_names.h"
#include "client/formats/zip.h"

namespace orrery::formats {
namespace {

// By Role.
constexpr const char* kArrayRoles[] = {"mass",   "x",      "y",       "z",    "vx",
                                       "vy",     "vz",     "id",      "type", "softening",
                                       "radius", "system", "absorbed"};

struct NpyColumn {
  Role role;  // kIgnored if it is only in the way.
  int64_t offset;
  NumberType type;
};

// What one array gives the bodies.
struct NpyPlan {
  int64_t rows = 0;  // -1 if its one value is for all.
  int64_t row_bytes = 0;
  bool by_column = false;  // Each column is whole before the next.
  std::vector<NpyColumn> columns;
  std::set<std::string> unused;
  bool guessed_id = false;  // By the number of columns alone.
  std::string doubt;        // Its shape, in words, if that fits both ways round.
  bool gm = false;          // It has the masses, under the name GM.
};

Role ArrayRole(std::string_view name) {
  const Role role = FindRole(name);
  return static_cast<size_t>(role) < std::size(kArrayRoles) ? role : Role::kIgnored;
}

Role RoleAfter(Role first, int64_t axis) {
  return static_cast<Role>(static_cast<int>(first) + axis);
}

NpyPlan PlanStructure(const NpyHeader& header) {
  NpyPlan plan{.rows = header.items, .row_bytes = header.item_bytes};
  for (const NpyField& field : header.fields) {
    const Role role = field.count == 3   ? FindVector(field.name)
                      : field.count == 1 ? ArrayRole(field.name)
                                         : Role::kIgnored;
    if (role == Role::kIgnored || !field.type) {
      plan.unused.insert(field.name);
      continue;
    }
    plan.gm = plan.gm || NamesGm(field.name);
    for (int64_t axis = 0; axis < field.count; ++axis) {
      plan.columns.push_back(
          {RoleAfter(role, axis), field.offset + axis * field.type->bytes, *field.type});
    }
  }
  return plan;
}

// Of a plain array that has these columns, as its rows or else as its columns. Empty if it has not.
NpyPlan PlanColumns(const NpyHeader& header, const std::vector<Role>& roles) {
  const int64_t width = std::ssize(roles);
  const std::optional<NumberType>& type = header.fields[0].type;
  std::vector<int64_t> shape = header.shape;
  if (shape.size() < 2) shape.insert(width == 1 ? shape.end() : shape.begin(), 2 - shape.size(), 1);
  const bool transposed = shape[1] != width;
  if (!type || shape.size() != 2 || (transposed && shape[0] != width)) return {};
  NpyPlan plan{.rows = header.shape.empty() ? -1 : shape[transposed ? 1 : 0],
               .row_bytes = width * type->bytes,
               .by_column = transposed != header.fortran_order};
  for (int64_t column = 0; column < width; ++column) {
    plan.columns.push_back({roles[column], column * type->bytes, *type});
  }
  return plan;
}

std::string DescribeNpy(const NpyHeader& header) {
  return header.fields[0].type
             ? absl::StrCat("has the shape (", absl::StrJoin(header.shape, ", "), ")")
             : "holds no real or whole numbers";
}

// Of an array that holds whole bodies.
absl::StatusOr<NpyPlan> PlanTable(const std::string& name, const NpyHeader& header,
                                  const ReadOptions& options) {
  if (header.structured) return PlanStructure(header);
  std::vector<Role> roles;
  std::set<std::string> unused;
  if (options.columns.empty()) {
    const std::vector<int64_t>& shape = header.shape;
    if (!shape.empty() && (shape.back() == 8 || (shape.back() != 7 && shape[0] == 8))) {
      roles.push_back(Role::kId);
    }
    for (int role = 0; role < kRequiredRoles; ++role) roles.push_back(static_cast<Role>(role));
  } else {
    for (const std::string_view column : SplitFields(options.columns, ',')) {
      roles.push_back(ArrayRole(column));
      if (roles.back() == Role::kIgnored) unused.emplace(column);
    }
  }
  NpyPlan plan = PlanColumns(header, roles);
  plan.unused = unused;
  plan.gm = std::ranges::any_of(SplitFields(options.columns, ','), NamesGm);
  plan.guessed_id = options.columns.empty() && roles[0] == Role::kId;
  const auto fits = [&](int64_t size) {
    return options.columns.empty() ? size == 7 || size == 8 : size == std::ssize(roles);
  };
  if (header.shape.size() == 2 && std::ranges::all_of(header.shape, fits))
    plan.doubt = DescribeNpy(header);
  if (!plan.columns.empty()) return plan;
  return Malformed(
      name,
      absl::StrCat("it ", DescribeNpy(header), ", expected (n, ", roles.size(), ")",
                   options.columns.empty() ? " for mass x y z vx vy vz; --columns names others"
                                           : " for the names in --columns"));
}

// Of an archive's member, by its name.
absl::StatusOr<NpyPlan> PlanMember(const std::string& name, const std::string& key,
                                   const NpyHeader& header) {
  if (header.structured) return PlanStructure(header);
  const Role first = FindVector(key);
  const Role role = ArrayRole(key);
  NpyPlan plan;
  if (role != Role::kIgnored) plan = PlanColumns(header, {role});
  if (first != Role::kIgnored && plan.columns.empty()) {
    plan = PlanColumns(header, {first, RoleAfter(first, 1), RoleAfter(first, 2)});
  }
  // Ids and types may be names, and r or v may be distances and speeds.
  const bool needed =
      static_cast<int>(role) < kRequiredRoles || (first != Role::kIgnored && key.size() > 1);
  if (plan.columns.empty() && needed) {
    return Malformed(name, absl::StrCat("it ", DescribeNpy(header), ", expected ",
                                        role == Role::kIgnored ? "(n, 3)" : "(n)"));
  }
  if (plan.columns.empty()) plan.unused.insert(key);
  plan.gm = NamesGm(key);
  // Under the names that we write, three bodies are in rows.
  if (!plan.columns.empty() && header.shape == std::vector<int64_t>{3, 3} && key != "position" &&
      key != "velocity") {
    plan.doubt = DescribeNpy(header);
  }
  return plan;
}

// The number of bodies, if the plans agree on it and give each role once.
absl::StatusOr<int64_t> CheckPlans(const std::string& name, const std::vector<NpyPlan>& plans,
                                   const std::set<std::string>& unused) {
  std::array<const NpyPlan*, std::size(kArrayRoles)> givers = {};
  for (const NpyPlan& plan : plans) {
    for (const NpyColumn& column : plan.columns) {
      const auto role = static_cast<size_t>(column.role);
      if (role < givers.size() && std::exchange(givers[role], &plan) != nullptr) {
        return Malformed(name, absl::StrCat("two of its names mean ", kArrayRoles[role],
                                            ", which is ambiguous; rename one"));
      }
    }
  }
  int64_t count = -1;
  for (size_t role = 0; role < givers.size(); ++role) {
    if (givers[role] == nullptr && role < kRequiredRoles) {
      return Malformed(
          name, absl::StrCat(
                    "nothing in it is named ", kArrayRoles[role],
                    unused.empty() ? "" : " (it has " + Excerpt(absl::StrJoin(unused, ", ")) + ")",
                    "; it needs mass, position and velocity, or mass x y z vx vy vz"));
    }
    const int64_t rows = givers[role] == nullptr ? -1 : givers[role]->rows;
    if (rows >= 0 && count >= 0 && rows != count) {
      return Malformed(name, absl::StrCat(kArrayRoles[role], " has ", rows,
                                          " rows, but other arrays have ", count));
    }
    count = std::max(count, rows);
  }
  if (count > kMostFileBodies) return Malformed(name, "it has too many bodies");
  return count < 0 ? 1 : count;
}

// Allocates the array that a column goes to.
RecordField AimColumn(const NpyColumn& column, int64_t count, Snapshot& bodies) {
  const auto aim = [&](auto& values, int64_t width = 1, Role first = Role::kIgnored) {
    Allocate(values, width * count);
    const int axis = width == 1 ? 0 : static_cast<int>(column.role) - static_cast<int>(first);
    return RecordField{column.offset,
                       column.type,
                       values.data() + axis,
                       width,
                       kArrayRoles[static_cast<int>(column.role)],
                       column.role == Role::kId};
  };
  if (column.role == Role::kMass) return aim(bodies.mass);
  if (column.role <= Role::kZ) return aim(bodies.position, 3, Role::kX);
  if (column.role <= Role::kVz) return aim(bodies.velocity, 3, Role::kVx);
  if (column.role == Role::kId) return aim(bodies.id);
  if (column.role == Role::kType) return aim(bodies.type);
  if (column.role == Role::kSoftening) return aim(bodies.softening);
  if (column.role == Role::kRadius) return aim(bodies.radius);
  return column.role == Role::kSystem ? aim(bodies.system) : aim(bodies.absorbed);
}

absl::Status FollowPlan(const std::string& name, const NpyPlan& plan, const ByteSource& source,
                        int64_t count, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  if (count == 0 || plan.columns.empty()) return absl::OkStatus();
  const int64_t rows = plan.rows < 0 ? 1 : count;
  std::vector<RecordField> fields;
  for (NpyColumn column : plan.columns) {
    if (plan.by_column) {
      column.offset = 0;
      fields.clear();
    }
    if (column.role != Role::kIgnored) fields.push_back(AimColumn(column, count, bodies));
    if (plan.guessed_id && column.role == Role::kId) {
      fields.back().name = "unless --columns names them, the first of 8 columns is an id, and";
    }
    if (plan.by_column) RETURN_IF_ERROR(ReadRecords(name, source, rows, column.type.bytes, fields));
  }
  if (!plan.by_column) RETURN_IF_ERROR(ReadRecords(name, source, rows, plan.row_bytes, fields));
  for (int64_t body = rows; body < count; ++body) {
    std::visit([&](auto* to) { to[body * fields[0].stride] = to[0]; }, fields[0].to);
  }
  // As in text: 0 and -1 stand for "no id", and any other number may be an equal mass.
  if (plan.guessed_id && count > 1 && bodies.id[0] > 0 &&
      std::ranges::count(bodies.id, bodies.id[0]) == count) {
    return Malformed(name, absl::StrCat("the first of 8 columns is ", bodies.id[0],
                                        " in every row, so it is ambiguous: an id or a mass; name "
                                        "the columns with --columns"));
  }
  if (!plan.doubt.empty()) {
    reading.notes.push_back(absl::StrCat(
        name, ": it ", plan.doubt,
        ", and each row is taken for a body; if each column is one, save it transposed"));
  }
  for (const NpyColumn& column : plan.columns) {
    if (column.role == Role::kId && column.type.kind == NumberType::kUnsigned)
      NoteWrappedIds(name, reading);
  }
  return absl::OkStatus();
}

// Takes a member that says something of all the bodies. Returns whether it was one.
absl::StatusOr<bool> ReadProperty(const std::string& name, const std::string& key,
                                  const NpyHeader& header, const ByteSource& source,
                                  Snapshot& bodies) {
  if (header.structured) return false;
  const NpyField& field = header.fields[0];
  if ((key == "units" || key == "softening_kernel") && header.items == 1 &&
      (field.kind == 'U' || field.kind == 'S') && header.item_bytes < 256) {
    std::string text(header.item_bytes, '\0');
    RETURN_IF_ERROR(source(text));
    std::erase(text, '\0');  // The names are ASCII.
    if (key == "softening_kernel") {
      const std::optional<SofteningKernel> kernel = FindKernel(text);
      if (kernel) bodies.softening_kernel = *kernel;
      return kernel.has_value();
    }
    if (FindUnits(text).ok()) bodies.units = text;
    return !bodies.units.empty();
  }
  const bool sizes = key == "unit_sizes" && header.items == 3;
  const bool number = (key == "time" || key == "t" || key == "G") && header.items == 1;
  if (!field.type || (!sizes && !number)) return false;
  std::array<double, 3> values = {};
  const RecordField into{0, *field.type, values.data()};
  RETURN_IF_ERROR(ReadRecords(name, source, header.items, header.item_bytes, {&into, 1}));
  if (sizes) {
    bodies.unit_sizes = {values[0], values[1], values[2]};
  } else if (key == "G") {
    bodies.gravitational_constant = values[0];
  } else {
    bodies.time = values[0];
  }
  return true;
}

}  // namespace

bool LooksLikeNpy(std::string_view head) { return head.starts_with(kNpyMagic); }

bool LooksLikeZip(std::string_view head) {
  return head.starts_with("PK\3\4") || head.starts_with("PK\5\6");
}

absl::StatusOr<Reading> ReadNpy(InputFile& file, const ReadOptions& options) {
  const ByteSource source = BytesFrom(file, 0);
  ASSIGN_OR_RETURN(const NpyHeader header, ReadNpyHeader(file.name(), source, file.size()));
  ASSIGN_OR_RETURN(const NpyPlan plan, PlanTable(file.name(), header, options));
  ASSIGN_OR_RETURN(const int64_t count, CheckPlans(file.name(), {plan}, plan.unused));
  Reading reading{.masses_are_gm = plan.gm};
  RETURN_IF_ERROR(FollowPlan(file.name(), plan, source, count, reading));
  NoteUnused(file.name(), plan.unused, reading);
  return reading;
}

absl::StatusOr<Reading> ReadNpz(InputFile& file, const ReadOptions& options) {
  ASSIGN_OR_RETURN(std::vector<ZipMember> members, ListZip(file));
  std::erase_if(members, [](const ZipMember& member) { return !member.name.ends_with(".npy"); });
  if (members.empty()) {
    return Malformed(file.name(),
                     "this ZIP archive has no NumPy arrays; unpack it first or, if it is a "
                     "spreadsheet, save it as CSV");
  }
  Reading reading;
  std::set<std::string> unused;
  std::vector<NpyPlan> plans(members.size());
  std::map<size_t, NpyHeader> tables;  // Arrays that only their shape could explain.
  const auto name_of = [&](size_t i) {
    return absl::StrCat(file.name(), " (", Excerpt(members[i].name), ")");
  };
  const auto key_of = [&](size_t i) {
    return members[i].name.substr(0, members[i].name.size() - 4);
  };
  for (size_t i = 0; i < members.size(); ++i) {
    const ByteSource source = OpenZipMember(file, members[i]);
    const absl::StatusOr<NpyHeader> header = ReadNpyHeader(name_of(i), source, members[i].bytes);
    if (absl::IsUnimplemented(header.status()) && members.size() > 1) {
      unused.insert(key_of(i) + " (Python objects)");
      continue;
    }
    RETURN_IF_ERROR(header.status());
    ASSIGN_OR_RETURN(const bool property,
                     ReadProperty(name_of(i), key_of(i), *header, source, reading.snapshot));
    if (property) continue;
    ASSIGN_OR_RETURN(plans[i], PlanMember(name_of(i), key_of(i), *header));
    if (plans[i].columns.empty() && header->shape.size() == 2) tables[i] = *header;
  }
  const auto idle = [](const NpyPlan& plan) { return plan.columns.empty(); };
  if (tables.size() == 1 && std::ranges::all_of(plans, idle)) {
    const auto& [i, header] = *tables.begin();
    ASSIGN_OR_RETURN(plans[i], PlanTable(name_of(i), header, options));
  }
  for (const NpyPlan& plan : plans) unused.insert(plan.unused.begin(), plan.unused.end());
  ASSIGN_OR_RETURN(const int64_t count, CheckPlans(file.name(), plans, unused));
  for (size_t i = 0; i < members.size(); ++i) {
    // Positions hardly pack, so a member that does is quick to try before memory is taken for it.
    if (!idle(plans[i]) && members[i].bytes / 4 > members[i].packed_bytes) {
      RETURN_IF_ERROR(VerifyZipMember(file, members[i]));
    }
  }
  for (size_t i = 0; i < members.size(); ++i) {
    if (idle(plans[i])) continue;
    const ByteSource source = OpenZipMember(file, members[i]);
    RETURN_IF_ERROR(ReadNpyHeader(name_of(i), source, members[i].bytes).status());
    RETURN_IF_ERROR(FollowPlan(name_of(i), plans[i], source, count, reading));
  }
  reading.masses_are_gm = std::ranges::any_of(plans, &NpyPlan::gm);
  NoteUnused(file.name(), unused, reading);
  return reading;
}

}  // namespace orrery::formats
