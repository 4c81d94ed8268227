#include "server/worker/tunings.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "server/opencl/program_cache.h"

namespace orrery::worker {
namespace {

constexpr int kTuningsVersion = 1;

physics::Tuning TuningOf(const TuningRow& row) {
  return {!row.cpu(), row.tile(), row.span(), row.unroll(), row.register_limit(), row.convoy()};
}

bool IsFor(const TuningRow& row, const opencl::DeviceInfo& device, const std::string& name) {
  return row.vendor() == device.vendor && row.device() == name && row.cpu() == device.is_cpu;
}

}  // namespace

std::filesystem::path TuningsPath() {
  const char* named = std::getenv("ORRERY_TUNINGS");
  if (named != nullptr && *named != '\0') return named;
  const std::filesystem::path cache = opencl::DefaultCacheFolder();
  return cache.empty() ? cache : cache / "tunings.json";
}

absl::StatusOr<Tunings> ReadTunings(const std::filesystem::path& path) {
  Tunings tunings;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return tunings;
  const auto wrong = [&](const std::string& cause) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(), ": ", cause, ". Mend it, or remove it and run `orrery-server tune`"));
  };
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const std::string json(absl::StripPrefix(text, "\xef\xbb\xbf"));
  if (const auto parsed = google::protobuf::util::JsonStringToMessage(json, &tunings);
      !parsed.ok()) {
    const std::string cause(parsed.message());
    return wrong(cause.substr(0, cause.find('\n')));
  }
  if (tunings.version() != kTuningsVersion) {
    return wrong(absl::StrCat("version is ", tunings.version(), ", and this server reads ",
                              kTuningsVersion));
  }
  for (int place = 1; const TuningRow& row : tunings.direct()) {
    if (!physics::Suits(TuningOf(row), row.bodies())) {
      return wrong(absl::StrCat("row ", place, " has a tile, span, unroll or register limit that ",
                                "the kernel cannot use for ", row.bodies(), " bodies"));
    }
    ++place;
  }
  return tunings;
}

absl::Status StoreTunings(const std::filesystem::path& path, const opencl::DeviceInfo& device,
                          const std::vector<TuningRow>& rows) {
  const std::filesystem::path parent = path.has_parent_path() ? path.parent_path() : ".";
  RETURN_IF_ERROR(CreateDirectories(parent));
  // The folder is locked, since the file itself is replaced.
  ASSIGN_OR_RETURN(const File folder, File::Open(parent, O_DIRECTORY));
  if (flock(folder.descriptor(), LOCK_EX) != 0) return FileError("lock", parent);
  ASSIGN_OR_RETURN(const Tunings before, ReadTunings(path));
  Tunings after;
  after.set_version(kTuningsVersion);
  for (const TuningRow& row : before.direct()) {
    if (!IsFor(row, device, device.name)) *after.add_direct() = row;
  }
  after.mutable_direct()->Add(rows.begin(), rows.end());

  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = options.preserve_proto_field_names = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(after, &json, options).ok()) {
    return absl::InternalError("cannot print the tunings as JSON");
  }
  return ReplaceFile(path, json);
}

TuningRow RowOf(const opencl::DeviceInfo& device, physics::Precision precision, int bodies,
                const physics::Tuning& tuning) {
  TuningRow row;
  row.set_vendor(device.vendor);
  row.set_device(device.name);
  row.set_cpu(device.is_cpu);
  row.set_float64(precision == physics::Precision::kDouble);
  row.set_bodies(bodies);
  row.set_tile(tuning.tile);
  row.set_span(tuning.span);
  row.set_unroll(tuning.unroll);
  row.set_register_limit(tuning.register_limit);
  return row;
}

physics::Tuning LookUp(const Tunings& tunings, const opencl::DeviceInfo& device,
                       physics::Precision precision, int count) {
  const physics::Tuning usual = physics::DefaultTuning(device.is_cpu, precision, count);
  for (const std::string& name : {device.name, std::string()}) {
    const TuningRow* found = nullptr;
    for (const TuningRow& row : tunings.direct()) {
      if (IsFor(row, device, name) && row.float64() == (precision == physics::Precision::kDouble) &&
          row.bodies() <= count && (found == nullptr || row.bodies() >= found->bodies())) {
        found = &row;
      }
    }
    if (found == nullptr || !physics::Suits(TuningOf(*found), count)) continue;
    physics::Tuning tuning = TuningOf(*found);
    if (!found->has_convoy()) tuning.convoy = usual.convoy;
    return tuning;
  }
  return usual;
}

}  // namespace orrery::worker
