#include "client/formats/systems.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"

namespace orrery::formats {
namespace {

bool IsFormula(std::string_view text) { return text.find_first_of("=+-@") == 0; }

}  // namespace

void SystemLabeller::Add(std::string_view cell, Snapshot& snapshot) {
  if (labels_.empty()) {
    const bool padded = cell.size() > 1 && cell[0] == '0' && absl::ascii_isdigit(cell[1]);
    if (const std::optional<int64_t> number = ParseWholeNumber(cell); number && !padded) {
      snapshot.system.push_back(*number);
      return;
    }
    for (int64_t& label : snapshot.system) label = Label(absl::StrCat(label), snapshot);
  }
  if (cell.starts_with('\'') && IsFormula(cell.substr(1))) cell.remove_prefix(1);
  snapshot.system.push_back(
      Label(absl::StrReplaceAll(std::string(cell), {{"\"\"", "\""}}), snapshot));
}

int64_t SystemLabeller::Label(std::string name, Snapshot& snapshot) {
  const auto [entry, added] = labels_.try_emplace(name, std::ssize(labels_));
  if (added) snapshot.system_names.push_back(std::move(name));
  return entry->second;
}

std::vector<int64_t> GroupingOrder(const std::vector<int64_t>& system) {
  if (std::ranges::is_sorted(system)) return {};
  std::unordered_map<int64_t, int64_t> first_seen;
  std::vector<int64_t> rank;
  rank.reserve(system.size());
  for (const int64_t label : system) {
    rank.push_back(first_seen.try_emplace(label, std::ssize(rank)).first->second);
  }
  if (std::ranges::is_sorted(rank)) return {};
  std::vector<int64_t> order(system.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t body) { return rank[body]; });
  return order;
}

std::vector<int64_t> SystemBounds(const Snapshot& snapshot) {
  std::vector<int64_t> bounds = {0};
  for (int64_t body = 1; body < std::ssize(snapshot.system); ++body) {
    if (snapshot.system[body] != snapshot.system[body - 1]) bounds.push_back(body);
  }
  bounds.push_back(snapshot.size());
  return bounds;
}

std::string SystemName(const std::vector<std::string>& names, int64_t label) {
  return label >= 0 && label < std::ssize(names) ? names[label] : absl::StrCat(label);
}

void AppendSystemCell(const std::vector<std::string>& names, int64_t label, std::string& text) {
  if (names.empty()) return absl::StrAppend(&text, label);
  std::string name = SystemName(names, label);
  if (IsFormula(name) && !IsNumber(name)) name.insert(0, "'");
  const bool plain = std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.'; });
  text += plain ? name : absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

absl::StatusOr<Snapshot> SelectSystem(const Snapshot& snapshot, const std::string& name) {
  if (snapshot.system.empty()) {
    return absl::InvalidArgumentError("needs a file with a system column, or --grid");
  }
  const std::vector<std::string>& names = snapshot.system_names;
  const std::optional<int64_t> label =
      names.empty() ? ParseWholeNumber(name) : std::ranges::find(names, name) - names.begin();
  std::vector<int64_t> places;
  for (int64_t body = 0; body < std::ssize(snapshot.system); ++body) {
    if (snapshot.system[body] == label) places.push_back(body);
  }
  if (!places.empty()) return Select(snapshot, places);
  return absl::InvalidArgumentError(
      absl::StrCat("there is no system ", Quote(name), "; the first is ",
                   Quote(SystemName(names, snapshot.system.front())), " and the last ",
                   Quote(SystemName(names, snapshot.system.back()))));
}

absl::Status CheckSystemSizes(const Snapshot& snapshot) {
  const std::vector<int64_t> bounds = SystemBounds(snapshot);
  for (size_t i = 0; i + 1 < bounds.size() && !snapshot.system.empty(); ++i) {
    const int64_t size = bounds[i + 1] - bounds[i];
    if (size >= 2 && size <= kMostSystemBodies) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "system ", Quote(SystemName(snapshot.system_names, snapshot.system[bounds[i]])), " has ",
        size, size == 1 ? " body" : " bodies", ", but one of an ensemble has 2 to ",
        kMostSystemBodies, "; mend its label or, to run all the bodies as one system, rename the ",
        "system column"));
  }
  return absl::OkStatus();
}

}  // namespace orrery::formats
