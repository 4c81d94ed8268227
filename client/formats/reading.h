// What every format's reader takes and gives.
#ifndef ORRERY_CLIENT_FORMATS_READING_H_
#define ORRERY_CLIENT_FORMATS_READING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/formats/elements.h"
#include "client/formats/snapshot.h"

namespace orrery::formats {

enum class DecimalMark { kDetect, kPoint, kComma };
enum class AngleUnit { kDetect, kDegrees, kRadians };

struct ReadOptions {
  // Leaves out rows that are no bodies, instead of refusing the file.
  bool skip_bad_rows = false;
  // Text, and a plain NumPy table: the columns' names with commas between them, in place of the
  // file's own header.
  std::string columns;
  // Text: settles whether 1,234 and 1.234 are fractions or thousands.
  DecimalMark decimal_mark = DecimalMark::kDetect;
  // The name of the bodies' units. A file that says otherwise is refused.
  std::string units;
  // G, in place of the file's or that of the units; 0 for those.
  double gravitational_constant = 0;
  // The kind of orbital elements, where the file does not say. kCartesian is Jacobi's, with a note.
  Coordinates elements = Coordinates::kCartesian;
  // Of the elements whose columns do not say. kDetect is degrees, unless there is doubt.
  AngleUnit angles = AngleUnit::kDetect;
};

struct Reading {
  // At least one body, with finite masses, positions and velocities. A system's bodies are
  // adjacent.
  Snapshot snapshot;
  // One for each body, if the file gave elements, and their kind.
  std::vector<Orbit> orbits;
  Coordinates elements = Coordinates::kJacobi;
  std::string format;
  // The format has no G by custom, and neither the file nor the options gave one.
  bool needs_units = false;
  bool masses_are_gm = false;  // So G is 1.
  int64_t skipped_rows = 0;
  std::vector<std::string> notes;  // What was left out or reinterpreted, for the user to see.
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_READING_H_
