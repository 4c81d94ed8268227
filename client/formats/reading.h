// What every format's reader takes and gives.
#ifndef ORRERY_CLIENT_FORMATS_READING_H_
#define ORRERY_CLIENT_FORMATS_READING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/formats/snapshot.h"

namespace orrery::formats {

enum class DecimalMark { kDetect, kPoint, kComma };

struct ReadOptions {
  // Leaves out rows that are no bodies, instead of refusing the file.
  bool skip_bad_rows = false;
  // Text: the columns' names with commas between them, in place of the file's own header.
  std::string columns;
  // Text: settles whether 1,234 and 1.234 are fractions or thousands.
  DecimalMark decimal_mark = DecimalMark::kDetect;
  // The name of the bodies' units. A file that says otherwise is refused.
  std::string units;
  // G, in place of the file's or that of the units; 0 for those.
  double gravitational_constant = 0;
};

struct Reading {
  // At least one body, with finite masses, positions and velocities. A system's bodies are
  // adjacent.
  Snapshot snapshot;
  std::string format;
  int64_t skipped_rows = 0;
  std::vector<std::string> notes;  // What was left out or reinterpreted, for the user to see.
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_READING_H_
