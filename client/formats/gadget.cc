#include "client/formats/gadget.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"

namespace orrery::formats {
namespace {

// "base.3" or "base.3.hdf5", around its number.
struct PieceName {
  std::string before;
  int64_t number = 0;
  std::string after;

  std::string With(int64_t other) const { return absl::StrCat(before, other, after); }
};

std::optional<PieceName> SplitPieceName(const std::string& path) {
  const size_t base = path.rfind('/') + 1;
  size_t end = path.size();
  for (int suffixes = 0; suffixes < 2 && end > base; ++suffixes) {
    const size_t dot = path.rfind('.', end - 1);
    if (dot == std::string::npos || dot < base) break;
    const std::string digits = path.substr(dot + 1, end - dot - 1);
    if (int64_t number = 0; absl::SimpleAtoi(digits, &number) && absl::StrCat(number) == digits) {
      return PieceName{path.substr(0, dot + 1), number, path.substr(end)};
    }
    end = dot;
  }
  return std::nullopt;
}

absl::StatusOr<InputFile> OpenPiece(const PieceName& name, int64_t number, int64_t files) {
  absl::StatusOr<InputFile> file = InputFile::Open(name.With(number));
  if (!file.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(file.status().message(), "; the snapshot is in ",
                                                   files, " files, and needs them all"));
  }
  RETURN_IF_ERROR(file->MakeSeekable());
  return file;
}

int64_t SumOfCounts(const std::vector<int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0});
}

// The header of all the pieces together.
absl::StatusOr<GadgetHeader> JoinHeaders(const std::string& name,
                                         const std::vector<GadgetHeader>& pieces) {
  GadgetHeader whole = pieces[0];
  for (size_t number = 1; number < pieces.size(); ++number) {
    const GadgetHeader& piece = pieces[number];
    if (piece.counts.size() != whole.counts.size() || piece.files != whole.files ||
        piece.time != whole.time) {
      return Malformed(name, absl::StrCat("files 0 and ", number,
                                          " differ in their time, types or number of files, so "
                                          "they are not of one snapshot"));
    }
    for (size_t type = 0; type < whole.counts.size(); ++type) {
      whole.counts[type] += piece.counts[type];
      if (whole.counts[type] > kMostFileBodies) return Malformed(name, "it has too many bodies");
    }
    for (const auto& [array, count] : piece.optional_arrays) whole.optional_arrays[array] += count;
    whole.unsigned_ids = whole.unsigned_ids || piece.unsigned_ids;
    whole.unused_arrays.insert(piece.unused_arrays.begin(), piece.unused_arrays.end());
  }
  for (size_t type = 0; type < whole.counts.size(); ++type) {
    const int64_t total = whole.totals[type];
    if (total > whole.counts[type] ||
        (total > 0 && pieces.size() > 1 && total < whole.counts[type])) {
      return Truncated(name, absl::StrCat("it counts ", total, " bodies of type ", type,
                                          " in all, but holds ", whole.counts[type]));
    }
  }
  std::erase_if(whole.optional_arrays, [&](const auto& array) {
    const bool partial = array.second != SumOfCounts(whole.counts);
    if (partial) whole.unused_arrays.insert(array.first + " (only some types have it)");
    return partial;
  });
  return whole;
}

// In a cosmological run, the time is the scale factor.
void NoteSetting(const std::string& name, const GadgetHeader& header, Reading& reading) {
  const bool scale_factor =
      header.time && std::abs(*header.time * (1 + header.redshift) - 1) < 1e-3;
  const bool cosmological = header.cosmological.value_or(
      scale_factor && (header.redshift > 1e-3 || (header.omega_matter > 0 && header.box > 0)));
  reading.snapshot.time = header.time;
  if (cosmological) {
    NoteCosmological(name, absl::StrCat("redshift ", header.redshift), reading);
    if (!scale_factor) return;
    reading.notes.back() += ", and its time, being the scale factor, is left out";
    reading.snapshot.time.reset();
  } else if (header.periodic.value_or(header.box > 0)) {
    NotePeriodic(name, absl::StrCat("of side ", header.box), reading);
  }
}

}  // namespace

absl::StatusOr<Reading> ReadGadgetPieces(InputFile& file, const InspectPiece& inspect,
                                         const LoadPiece& load) {
  ASSIGN_OR_RETURN(const GadgetHeader given, inspect(file));
  std::optional<PieceName> name = SplitPieceName(file.path());
  std::vector<GadgetHeader> pieces;
  // Files that were joined may keep their old count.
  if (given.files <= 1 || (given.counts == given.totals && SumOfCounts(given.counts) > 0)) {
    name.reset();
    pieces = {given};
  } else if (!name || name->number < 0 || name->number >= given.files) {
    return Malformed(file.name(),
                     absl::StrCat("it is one of ", given.files,
                                  " files; name them BASE.0, BASE.1 and so on, before any "
                                  "extension, and give the path of one"));
  }
  for (int64_t number = 0; name && number < given.files; ++number) {
    ASSIGN_OR_RETURN(InputFile piece, OpenPiece(*name, number, given.files));
    ASSIGN_OR_RETURN(pieces.emplace_back(), inspect(piece));
  }
  ASSIGN_OR_RETURN(const GadgetHeader whole, JoinHeaders(file.name(), pieces));

  Reading reading{.needs_units = true};
  Snapshot& bodies = reading.snapshot;
  const int64_t count = SumOfCounts(whole.counts);
  Allocate(bodies.position, 3 * count);
  Allocate(bodies.velocity, 3 * count);
  Allocate(bodies.mass, count);
  Allocate(bodies.type, count);
  std::vector<int64_t> first(whole.counts.size());
  std::exclusive_scan(whole.counts.begin(), whole.counts.end(), first.begin(), int64_t{0});
  for (int64_t number = 0; number < std::ssize(pieces); ++number) {
    const GadgetHeader& piece = pieces[number];
    for (int type = 0; type < std::ssize(first); ++type) {
      std::fill_n(bodies.type.begin() + first[type], piece.counts[type], type);
      std::fill_n(bodies.mass.begin() + first[type], piece.counts[type], piece.masses[type]);
    }
    if (name) {
      ASSIGN_OR_RETURN(InputFile part, OpenPiece(*name, number, given.files));
      RETURN_IF_ERROR(load(part, piece, whole, first, bodies));
    } else {
      RETURN_IF_ERROR(load(file, piece, whole, first, bodies));
    }
    std::ranges::transform(first, piece.counts, first.begin(), std::plus());
  }
  if (name && name->number > 0) {
    reading.notes.push_back(
        absl::StrCat(file.name(), ": all ", given.files, " files of its snapshot are read"));
  }
  NoteGas(file.name(), whole.counts[0], reading);
  NoteSetting(file.name(), whole, reading);
  if (whole.unsigned_ids) NoteWrappedIds(file.name(), reading);
  NoteUnused(file.name(), whole.unused_arrays, reading);
  return reading;
}

std::string FindFirstPiece(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (path == "-") return path;
  if (fs::is_directory(path, error)) {
    std::vector<std::string> firsts;
    for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const std::optional<PieceName> name = SplitPieceName(entry->path());
      const bool snapshot = name && name->number == 0 &&
                            (name->after.empty() || name->after == ".hdf5" || name->after == ".h5");
      if (snapshot) firsts.push_back(entry->path());
    }
    return firsts.size() == 1 ? firsts[0] : path;
  }
  const fs::path extension = fs::path(path).extension();
  const std::string stem = fs::path(path).replace_extension();
  for (const std::string& candidate :
       {path, path + ".0.hdf5", path + ".0", stem + ".0" + extension.string()}) {
    if (fs::exists(candidate, error)) return candidate;
  }
  return path;
}

int GadgetType(int32_t type) { return type >= 0 && type < kGadgetTypes ? type : 1; }

std::span<const int64_t> GadgetIds(const Writing& writing) {
  const std::vector<int64_t>& ids = writing.bodies.id;
  // Tables write 0 or -1 for "no id".
  if (ids.size() < 2 || ids[0] > 0 || std::ranges::count(ids, ids[0]) < std::ssize(ids)) return ids;
  writing.Note(absl::StrCat("every id is ", ids[0], ", so the bodies are numbered from 1"));
  return {};
}

}  // namespace orrery::formats
