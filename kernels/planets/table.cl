// The massive bodies' motion, a row for each of their operations, which test particles then follow.
//
// Defines: ROW_BYTES and SOURCE_BYTES, which the host's sizes must match.
#ifndef PLANETS_TABLE_CL
#define PLANETS_TABLE_CL

#include "planets/path.cl"

enum {
  RADAU_ROW,  // A step, with the sources' whole Paths.
  // The map's. Their sources are relative to the central body, which is at the `origin`.
  ENTER_ROW,    // Before the first corrector.
  CORRECT_ROW,  // A drift and a kick of a corrector.
  STEP_ROW,     // Those of a step.
  SAVE_ROW,     // Before the last corrector.
  LEAVE_ROW,    // After it.
  ABANDON_ROW,  // The same, if a corrector met an encounter and is undone.
};

// In the map's rows, a source's x and v are those at the kick, and its `a` holds its inner G m, its
// share of that, and its clearance2. In `b`, join_rows finds the three below. It leaves the
// source's offset from x at the share h of the step: x_low plus the sum of b[k] h^(k + 1).
enum { JACOBI_X, JACOBI_V, KICKED_V };

typedef struct {
  Path path;
  double gm, radius;
  double zone2;  // As is_unresolved takes it.
  long body;
} Source;

typedef struct {
  int kind, count;
  double time;    // Of radau's start, or the map's kick.
  double length;  // Of a step.
  float offset;   // The place of the map's kick, in steps from the last whole one.
  float padding;
  double4 indirect;  // The central body's acceleration, negated; and in w the kick's length.
  Phase origin;
  Phase centre;  // What escapes are measured from.
} Row;

// They follow their row.
INLINE global Source* sources(global const Row* row) { return (global Source*)(row + 1); }

typedef char RowFits[sizeof(Row) == ROW_BYTES && sizeof(Source) == SOURCE_BYTES ? 1 : -1];

INLINE global Row* table_row(global char* table, int count, int index) {
  return (global Row*)(table + (size_t)index * (ROW_BYTES + count * SOURCE_BYTES));
}

#endif
