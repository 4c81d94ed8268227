#include "client/formats/formats.h"

#include <filesystem>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"
#include "client/formats/gadget.h"
#include "client/formats/gadget_binary.h"
#include "client/formats/gadget_hdf5.h"
#include "client/formats/input_file.h"
#include "client/formats/line_reader.h"
#include "client/formats/numpy.h"
#include "client/formats/output_file.h"
#include "client/formats/text_fields.h"
#include "client/formats/text_numbers.h"
#include "client/formats/text_reader.h"
#include "client/formats/text_writer.h"
#include "client/formats/tipsy.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

// Its file is seekable, and FinishReading() follows it. It may name a variant in Reading::format.
struct BinaryReader {
  const char* name;
  bool (*recognises)(std::string_view head);
  absl::StatusOr<Reading> (*read)(InputFile& file, const ReadOptions& options);
};

// The first that recognises a file reads it. What none does may be text.
constexpr BinaryReader kBinaryReaders[] = {
    {"hdf5", LooksLikeHdf5, ReadGadgetHdf5}, {"npy", LooksLikeNpy, ReadNpy},
    {"npz", LooksLikeZip, ReadNpz},          {"gadget1", LooksLikeGadget, ReadGadgetBinary},
    {"tipsy", LooksLikeTipsy, ReadTipsy},
};

// What a format holds, besides masses, positions, velocities and types, and what it needs.
enum Trait : unsigned {
  kHoldsIds = 1 << 0,
  kHoldsSoftenings = 1 << 1,
  kHoldsAnyArrays = 1 << 2,  // Radii, systems and forces; and it needs none of the usual three.
  kHoldsTime = 1 << 3,
  kHoldsGravity = 1 << 4,  // G, and the name of the units.
  kHoldsUnitSizes = 1 << 5,
  kIsText = 1 << 6,   // With orbital elements, and the names of systems.
  kNarrows = 1 << 7,  // To float32, if the options say so.
  kSeeks = 1 << 8,
  kHoldsKernel = 1 << 9,
};
constexpr unsigned kAllArrays = kHoldsIds | kHoldsSoftenings | kHoldsAnyArrays;
constexpr unsigned kTextTraits = kAllArrays | kHoldsGravity | kIsText;
constexpr unsigned kArchiveTraits =
    kAllArrays | kHoldsTime | kHoldsGravity | kHoldsUnitSizes | kHoldsKernel | kNarrows;

struct Writer {
  const char* name;
  const char* extensions;
  absl::Status (*write)(const Writing& writing);
  unsigned traits;

  bool Has(Trait trait) const { return (traits & trait) != 0; }
};

// The first is for pipes.
constexpr Writer kWriters[] = {
    {"csv", ".csv", WriteCsv, kTextTraits},
    {"tsv", ".tsv", WriteTsv, kTextTraits},
    {"txt", ".txt, .dat", WriteSpacedText, kTextTraits},
    {"hdf5", ".hdf5, .h5", WriteGadgetHdf5, kArchiveTraits | kSeeks},
    {"gadget1", ".gadget, .gadget1", WriteGadget1, kHoldsIds | kHoldsTime},
    {"gadget2", ".gadget2", WriteGadget2, kHoldsIds | kHoldsTime},
    {"tipsy", ".tipsy, .std", WriteTipsy, kHoldsSoftenings | kHoldsTime},
    {"npy", ".npy", WriteNpy, kAllArrays | kNarrows},
    {"npz", ".npz", WriteNpz, kArchiveTraits},
};

absl::Status CannotWrite(const std::string& path, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat("cannot write ", path, ": ", problem));
}

absl::StatusOr<const Writer*> NameWriter(const std::string& path, const std::string& format) {
  const std::string extension = std::filesystem::path(path).extension().string();
  std::vector<std::string> known;
  for (const Writer& writer : kWriters) {
    const bool chosen =
        format.empty()
            ? !extension.empty() && absl::StrContains(absl::StrCat(writer.extensions, ","),
                                                      absl::AsciiStrToLower(extension) + ",")
            : absl::EqualsIgnoreCase(format, writer.name);
    if (chosen) return &writer;
    known.emplace_back(format.empty() ? writer.extensions : writer.name);
  }
  const std::string choices = absl::StrJoin(known, ", ");
  if (!format.empty()) {
    return CannotWrite(path, absl::StrCat(Quote(format), " is no format; choose from ", choices));
  }
  if (OutputFile::IsStream(path)) return &kWriters[0];
  return CannotWrite(path, absl::StrCat("the extension names the format, and must be one of ",
                                        choices, "; or pass --format"));
}

absl::StatusOr<const Writer*> FindWriter(const std::string& path, const WriteOptions& options,
                                         bool whole) {
  ASSIGN_OR_RETURN(const Writer* writer, NameWriter(path, options.format));
  if (writer->Has(kSeeks) && OutputFile::IsStream(path)) {
    return CannotWrite(path, absl::StrCat(writer->name, " needs a file, not a pipe or a device"));
  }
  if (!whole && !writer->Has(kHoldsAnyArrays)) {
    return CannotWrite(path, absl::StrCat(writer->name,
                                          " needs masses, positions and velocities; for other "
                                          "arrays use .hdf5, .npz or .csv"));
  }
  return writer;
}

void NoteDropped(const Writer& writer, const Writing& writing) {
  const Snapshot& bodies = writing.bodies;
  const WriteOptions& options = writing.options;
  std::vector<std::string> dropped;
  const auto needs = [&](Trait trait, bool present, const std::string& what) {
    if (present && !writer.Has(trait)) dropped.push_back(what);
  };
  needs(kHoldsIds, !bodies.id.empty(), "ids");
  needs(kHoldsSoftenings, HasSoftenings(writing), "softenings");
  needs(kHoldsKernel, HasOwnKernel(writing),
        absl::StrCat("the kernel (a run of it needs --softening-kernel ",
                     KernelName(bodies.softening_kernel), ")"));
  needs(kHoldsAnyArrays, !bodies.radius.empty(), "radii");
  needs(kHoldsAnyArrays, !bodies.absorbed.empty(), "which bodies are absorbed");
  needs(kHoldsAnyArrays, !bodies.system.empty(), "systems");
  needs(kHoldsAnyArrays, !bodies.acceleration.empty(), "accelerations");
  needs(kHoldsAnyArrays, !bodies.potential.empty(), "potentials");
  needs(kIsText, !bodies.system_names.empty(), "the names of systems");
  needs(kHoldsTime, bodies.time.value_or(0) != 0 && !options.frame,
        absl::StrCat("the time (", bodies.time.value_or(0), ")"));
  needs(kHoldsGravity, !bodies.units.empty(), absl::StrCat("the units (", bodies.units, ")"));
  std::string constant;
  AppendNumber(bodies.gravitational_constant, constant);
  needs(kHoldsGravity, HasUnnamedGravity(bodies), "G (a run of it needs --G " + constant + ")");
  if (bodies.units.empty() && bodies.unit_sizes) {
    needs(kHoldsUnitSizes, true,
          absl::StrCat("the units (", DescribeUnitSizes(*bodies.unit_sizes), ")"));
  }
  if (!dropped.empty()) {
    writing.Note(absl::StrCat("dropped, as ", writer.name,
                              " has no place for them: ", absl::StrJoin(dropped, ", ")));
  }
  if (options.coordinates != Coordinates::kCartesian && !writer.Has(kIsText)) {
    writing.Note("it has positions and velocities, as only text holds orbital elements");
  }
}

absl::StatusOr<Reading> Read(const std::string& path, const ReadOptions& options) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(FindFirstPiece(path)));
  for (const BinaryReader& reader : kBinaryReaders) {
    if (!reader.recognises(file.head())) continue;
    RETURN_IF_ERROR(file.MakeSeekable());
    ASSIGN_OR_RETURN(Reading reading, reader.read(file, options));
    RETURN_IF_ERROR(FinishReading(file.name(), options, reading));
    if (reading.format.empty()) reading.format = reader.name;
    return reading;
  }
  if (LooksLikeText(file.head())) {
    ASSIGN_OR_RETURN(Reading reading, ReadText(file, options));
    reading.format = "text";
    return reading;
  }
  const char* advice = file.head().starts_with("\x1f\x8b")
                           ? "unpack it first, with gunzip"
                           : "it reads GADGET (binary and HDF5), Tipsy, NumPy and text";
  return absl::InvalidArgumentError(
      absl::StrCat(file.name(), " is a binary file in no format that Orrery reads; ", advice));
}

}  // namespace

absl::StatusOr<Reading> ReadBodies(const std::string& path, const ReadOptions& options) {
  absl::StatusOr<Reading> reading = Read(path, options);
  if (!reading.ok()) return absl::InvalidArgumentError(reading.status().message());
  return reading;
}

absl::StatusOr<std::vector<std::string>> WriteBodies(const std::string& path,
                                                     const Snapshot& snapshot,
                                                     const WriteOptions& options) {
  if (!snapshot.consistent())
    return CannotWrite(path, "the arrays have different numbers of bodies");
  if (snapshot.size() == 0) return CannotWrite(path, "there are no bodies to write");
  const bool whole =
      !snapshot.mass.empty() && !snapshot.position.empty() && !snapshot.velocity.empty();
  ASSIGN_OR_RETURN(const Writer* writer, FindWriter(path, options, whole));
  ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  std::vector<std::string> notes;
  WriteOptions kept = options;
  const bool table = !writer->Has(kHoldsTime);
  if (table && options.frame && !options.softening_was_read && options.type_softenings.empty()) {
    kept.softening = 0;
  }
  const Writing writing{snapshot, kept, *file, notes};
  NoteDropped(*writer, writing);
  if (options.float32 && writer->Has(kNarrows)) {
    RETURN_IF_ERROR(CheckNarrowing(
        writing, {snapshot.mass, snapshot.position, snapshot.velocity, snapshot.acceleration,
                  snapshot.potential, snapshot.softening, snapshot.radius}));
  }
  RETURN_IF_ERROR(writer->write(writing));
  RETURN_IF_ERROR(file->Commit());
  return notes;
}

absl::Status CheckWritable(const std::string& path, const WriteOptions& options, bool whole) {
  const absl::Status status = OutputFile::Check(path);
  return status.ok() ? FindWriter(path, options, whole).status()
                     : absl::InvalidArgumentError(status.message());
}

}  // namespace orrery::formats
