#include "client/formats/formats.h"

#include <filesystem>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/input_file.h"
#include "client/formats/line_reader.h"
#include "client/formats/output_file.h"
#include "client/formats/text_reader.h"
#include "client/formats/text_writer.h"

namespace orrery::formats {
namespace {

struct Reader {
  const char* name;
  bool (*recognises)(std::string_view head);
  absl::StatusOr<Reading> (*read)(InputFile& file, const ReadOptions& options);
};

struct Writer {
  const char* extension;
  absl::Status (*write)(const Snapshot& snapshot, Coordinates coordinates, OutputFile& file);
};

// The first that recognises a file reads it.
constexpr Reader kReaders[] = {
    {"text", LooksLikeText, ReadText},
};

// The first is for pipes.
constexpr Writer kWriters[] = {
    {".csv", WriteCsv},
    {".tsv", WriteTsv},
    {".txt", WriteSpacedText},
    {".dat", WriteSpacedText},
};

absl::StatusOr<const Writer*> FindWriter(const std::string& path) {
  const std::string extension = std::filesystem::path(path).extension().string();
  std::vector<std::string> known;
  for (const Writer& writer : kWriters) {
    if (absl::AsciiStrToLower(extension) == writer.extension) return &writer;
    known.emplace_back(writer.extension);
  }
  if (OutputFile::IsStream(path)) return &kWriters[0];
  return absl::InvalidArgumentError(
      absl::StrCat("cannot write ", path, ": the extension names the format, and must be one of ",
                   absl::StrJoin(known, ", ")));
}

absl::StatusOr<Reading> Read(const std::string& path, const ReadOptions& options) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  for (const Reader& reader : kReaders) {
    if (!reader.recognises(file.head())) continue;
    ASSIGN_OR_RETURN(Reading reading, reader.read(file, options));
    reading.format = reader.name;
    return reading;
  }
  const char* advice = file.head().starts_with("\x1f\x8b") ? "unpack it first, with gunzip"
                       : file.head().starts_with("PK")
                           ? "unpack it first or, if it is a spreadsheet, save it as CSV"
                           : "give the bodies as text, with the columns mass x y z vx vy vz";
  return absl::InvalidArgumentError(
      absl::StrCat(file.name(), " is a binary file in no format that Orrery reads; ", advice));
}

}  // namespace

absl::StatusOr<Reading> ReadBodies(const std::string& path, const ReadOptions& options) {
  absl::StatusOr<Reading> reading = Read(path, options);
  if (!reading.ok()) return absl::InvalidArgumentError(reading.status().message());
  return reading;
}

absl::Status WriteBodies(const std::string& path, const Snapshot& snapshot,
                         Coordinates coordinates) {
  if (!snapshot.consistent()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot write ", path, ": the arrays have different numbers of bodies"));
  }
  ASSIGN_OR_RETURN(const Writer* writer, FindWriter(path));
  ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  RETURN_IF_ERROR(writer->write(snapshot, coordinates, *file));
  return file->Commit();
}

absl::Status CheckWritable(const std::string& path) {
  const absl::Status status = OutputFile::Check(path);
  return status.ok() ? FindWriter(path).status() : absl::InvalidArgumentError(status.message());
}

}  // namespace orrery::formats
