// The file formats for other languages, in liborrery-formats.so. Arrays and properties go by name,
// so a new one needs no new function.
//
// A handle is for one thread at a time. A function that returns an int gives 0, or a gRPC status
// code with its message in orrery_error(). What a handle gives out is its own, and lasts until the
// next call that changes it.
#ifndef ORRERY_CLIENT_FORMATS_C_API_H_
#define ORRERY_CLIENT_FORMATS_C_API_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct OrreryBodies;

struct OrreryArray {
  const char* name;   // A member of Snapshot, or an orbital element as orbit.h names it.
  const char* dtype;  // "float64", "int64" or "int32".
  int64_t rows;       // 0 if the bodies do not have it.
  int64_t columns;
  void* data;  // Row after row.
};

// No bodies. Null if there is no memory.
struct OrreryBodies* orrery_new(void);
void orrery_free(struct OrreryBodies* bodies);
const char* orrery_error(const struct OrreryBodies* bodies);

// Describes each array in turn, from 0. Past the last, it is OUT_OF_RANGE.
int orrery_get_array(struct OrreryBodies* bodies, int64_t index, struct OrreryArray* array);
// Gives an array this many rows, for the caller to fill.
int orrery_make_array(struct OrreryBodies* bodies, const char* name, int64_t rows,
                      struct OrreryArray* array);

// Of the bodies: "units", "G", "time", "unit_sizes" (cm, g and cm/s, with spaces between them),
// "softening_kernel" ("plummer" or "spline"), and "system_names", where each call adds one.
// "elements" is "jacobi" or "heliocentric".
// For reading: "skip_bad_rows" (0 or 1), "columns", "decimal_mark" ("." or ",") and "angles"
// ("degrees" or "radians").
// For writing, as in WriteOptions: "format", "float32" and "frame" (0 or 1), and "job_softening"
// ("EPS" or "TYPE=EPS"), where each call adds one.
int orrery_set(struct OrreryBodies* bodies, const char* name, const char* value);
// Item `index` of a property of the bodies, of the "notes" of the latest read or write, of
// "needs_units", as in Reading, or of "from_elements", if the file gave those; else null.
const char* orrery_get(struct OrreryBodies* bodies, const char* name, int64_t index);

// As ReadBodies() and WriteBodies(). With "elements" set, those are written.
int orrery_read(struct OrreryBodies* bodies, const char* path);
int orrery_write(struct OrreryBodies* bodies, const char* path);

// Turns the arrays of elements into positions and velocities, system by system, and back. The
// elements are Jacobi's unless "elements" says otherwise; see elements.h.
int orrery_place_on_orbits(struct OrreryBodies* bodies);
int orrery_find_orbits(struct OrreryBodies* bodies);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif  // ORRERY_CLIENT_FORMATS_C_API_H_
