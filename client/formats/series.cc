#include "client/formats/series.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/output_file.h"

namespace orrery::formats {
namespace {

constexpr const char* kFrameMark = "{frame}";

// Each number that `name` has from `start` on: 1 and 12 of "12.csv", as digits may follow the mark.
void AddNumbersAt(const std::string& name, size_t start, std::set<int64_t>& numbers) {
  for (size_t end = start; end < name.size() && absl::ascii_isdigit(name[end]); ++end) {
    int64_t number = 0;
    if (std::from_chars(&name[start], &name[end] + 1, number).ec != std::errc()) return;
    numbers.insert(number);
  }
}

// The frames whose files exist. The mark may be in a folder's name.
std::set<int64_t> FramesOnDisk(const std::string& pattern) {
  std::set<int64_t> frames;
  const size_t mark = pattern.find(kFrameMark);
  if (mark == std::string::npos) return frames;
  const size_t name = pattern.rfind('/', mark) + 1;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(pattern.substr(0, name) + ".", error), end;
       !error && entry != end; entry.increment(error)) {
    AddNumbersAt(entry->path().filename(), mark - name, frames);
  }
  std::erase_if(frames, [&](int64_t frame) {
    return !std::filesystem::exists(FramePath(pattern, frame), error);
  });
  return frames;
}

std::filesystem::path ResolvePath(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

}  // namespace

bool IsSeries(const std::string& pattern) { return pattern.find(kFrameMark) != std::string::npos; }

std::string FramePath(const std::string& pattern, int64_t frame) {
  return absl::StrReplaceAll(pattern,
                             {{kFrameMark, absl::StrCat(absl::Dec(frame, absl::kZeroPad4))}});
}

bool WouldReplace(const std::string& pattern, const std::string& path) {
  if (pattern.empty() || OutputFile::IsStream(pattern) || OutputFile::IsStream(path)) return false;
  const std::string target = ResolvePath(path);
  if (!IsSeries(pattern)) return ResolvePath(pattern) == target;
  std::set<int64_t> frames = FramesOnDisk(pattern);
  // It may not exist yet.
  for (size_t start = 0; start < target.size(); ++start) AddNumbersAt(target, start, frames);
  return std::ranges::any_of(
      frames, [&](int64_t frame) { return ResolvePath(FramePath(pattern, frame)) == target; });
}

std::optional<std::string> DescribeLeftovers(const std::string& pattern,
                                             const std::function<bool(int64_t frame)>& stale) {
  std::set<int64_t> frames = FramesOnDisk(pattern);
  std::erase_if(frames, std::not_fn(stale));
  if (frames.empty()) return std::nullopt;
  const std::string first = FramePath(pattern, *frames.begin());
  if (frames.size() == 1) {
    return first + " is left from another run; remove it, or the series mixes the two";
  }
  return absl::StrCat(frames.size(), " files, ", first, " to ",
                      FramePath(pattern, *frames.rbegin()),
                      ", are left from another run; remove them, or the series mixes the two");
}

}  // namespace orrery::formats
