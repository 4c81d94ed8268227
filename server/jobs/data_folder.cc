#include "server/jobs/data_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <random>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"

namespace orrery::jobs {
namespace {

// Crockford's base 32, which leaves out letters that are mistaken for digits. An id starts with a
// letter, so that no spreadsheet reads it as a number.
constexpr std::string_view kIdCharacters = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr size_t kFirstLetter = 10;
constexpr size_t kIdLength = 12;

// The name of the file system, if it is one that is reached over a network.
const char* NetworkFileSystem(const File& file) {
  struct Type {
    uint32_t magic;
    const char* name;
  };
  constexpr std::array<Type, 10> kTypes = {{{0x6969, "NFS"},
                                            {0x517b, "SMB"},
                                            {0xff534d42, "SMB"},
                                            {0xfe534d42, "SMB"},
                                            {0x0bd00bd0, "Lustre"},
                                            {0x47504653, "GPFS"},
                                            {0x19830326, "BeeGFS"},
                                            {0x00c36400, "Ceph"},
                                            {0x5346414f, "AFS"},
                                            {0x01021997, "9P"}}};
  struct statfs info = {};
  if (fstatfs(file.descriptor(), &info) != 0) return nullptr;
  const auto* type = std::ranges::find(kTypes, static_cast<uint32_t>(info.f_type), &Type::magic);
  return type == kTypes.end() ? nullptr : type->name;
}

}  // namespace

std::string NewJobId() {
  thread_local std::random_device source;
  uint64_t bits = uint64_t{source()} << 32 | source();
  std::string id;
  for (size_t first = kFirstLetter; id.size() < kIdLength; first = 0) {
    const size_t choices = kIdCharacters.size() - first;
    id += kIdCharacters[first + bits % choices];
    bits /= choices;
  }
  return id;
}

bool IsJobId(const std::string& text) {
  return text.size() == kIdLength && text.find_first_not_of(kIdCharacters) == std::string::npos;
}

std::vector<std::string> ListFolder(const std::filesystem::path& path) {
  std::vector<std::string> names;
  DIR* const folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(folder);
  return names;
}

absl::StatusOr<DataFolder> DataFolder::Open(const std::filesystem::path& path, bool shared) {
  std::error_code error;
  std::filesystem::path root = std::filesystem::absolute(path, error);
  if (error) return absl::InvalidArgumentError("--data-dir must name a folder");
  RETURN_IF_ERROR(CreateDirectories(root / "jobs"));
  ASSIGN_OR_RETURN(File lock, File::Open(root / "lock", O_RDWR | O_CREAT));
  DataFolder folder(std::move(root), std::move(lock));
  ASSIGN_OR_RETURN(const std::string store_id, folder.StoreId());
  if (!shared && !store_id.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the data folder ", folder.root().string(),
                     " is the volume of a PostgreSQL store; name that with --store, or choose "
                     "another --data-dir"));
  }
  if (flock(folder.lock_.descriptor(), (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the data folder ", folder.root().string(),
          " is in use by another server; stop that one, or choose another --data-dir"));
    }
    // Some cluster file systems have no locks, and a shared store needs none.
    if (!shared) return FileError("lock", folder.lock_.path());
  }
  if (shared) return folder;
  if (const char* name = NetworkFileSystem(folder.lock_)) {
    LogWarning(
        "the data folder is on a network file system: jobs are safe only if it honours locks and "
        "syncs, and small ones will be slow. Prefer a local --data-dir",
        {{"path", folder.root().string()}, {"type", name}});
  }

  // With a new store, recovery would take every job's files for leftovers.
  if (!std::filesystem::exists(folder.database(), error) && folder.HasJobFiles()) {
    return absl::FailedPreconditionError(
        absl::StrCat(folder.database().string(), " is missing, but ", folder.jobs().string(),
                     " holds jobs' files; restore the one or remove the other"));
  }
  return folder;
}

bool DataFolder::HasJobFiles() const { return std::ranges::any_of(ListFolder(jobs()), IsJobId); }

absl::StatusOr<std::string> DataFolder::StoreId() const {
  absl::StatusOr<std::string> id = ReadFile(root_ / "store-id");
  if (absl::IsNotFound(id.status())) return "";
  if (id.ok()) absl::StripAsciiWhitespace(&*id);
  return id;
}

absl::Status DataFolder::SetStoreId(const std::string& id) const {
  return ReplaceFile(root_ / "store-id", id + "\n");
}

absl::StatusOr<uint32_t> DataFolder::WriteProbe() const {
  ASSIGN_OR_RETURN(const File file,
                   File::Open(jobs() / (".probe-" + NewJobId()), O_WRONLY | O_CREAT | O_EXCL));
  const absl::Cleanup remove = [&] { unlink(file.path().c_str()); };
  RETURN_IF_ERROR(file.WriteAt(0, "\n"));
  RETURN_IF_ERROR(file.Sync());
  struct stat info = {};
  if (fstat(file.descriptor(), &info) != 0) return FileError("examine", file.path());
  return info.st_uid;
}

absl::Status DataFolder::CheckWritable() const {
  const absl::Status written = WriteProbe().status();
  return absl::IsResourceExhausted(written) ? absl::OkStatus() : written;
}

absl::Status DataFolder::CheckSameUser() const {
  const absl::StatusOr<uint32_t> own = WriteProbe();
  if (absl::IsResourceExhausted(own.status())) return absl::OkStatus();
  RETURN_IF_ERROR(own.status());
  struct stat mark = {};
  if (stat((root_ / "store-id").c_str(), &mark) != 0 || mark.st_uid == *own)
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the volume ", root_.string(), " belongs to user id ", mark.st_uid,
                   ", but this server's files would belong to ", *own,
                   "; run every server as one user, or chown the volume"));
}

int64_t DataFolder::FreeBytes() const {
  struct statvfs info = {};
  // By its path, since a descriptor stays with a mount that has been replaced.
  if (statvfs(root_.c_str(), &info) != 0) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(info.f_bavail * info.f_frsize);
}

}  // namespace orrery::jobs
