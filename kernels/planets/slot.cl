// Where a system waits between launches, and how it goes on.
#include "planets/system_map.cl"

// One of radau's steps takes about as long as this many of the map's.
#define RADAU_COST 16

typedef struct {
  System system;
  long index;  // In an ensemble: that of the system, from 1; or 0 for none.
  double2 first_energies;
  Trial trial[COPIES * CAPACITY];
} Slot;

typedef char SlotFits[sizeof(Slot) <= SLOT_BYTES ? 1 : -1];

// Declares `system` and `trial`.
#if IN_REGISTERS
#define OPEN_SLOT(slot)               \
  System own_system = slot->system;   \
 private                              \
  System* const system = &own_system; \
  Trial trial[COPIES * CAPACITY]
#define CLOSE_SLOT(slot) slot->system = own_system
#else
#define OPEN_SLOT(slot)                        \
  global System* const system = &slot->system; \
  global Trial* const trial = slot->trial
#define CLOSE_SLOT(slot)
#endif

// Returns what it cost.
INLINE int take_step(OWN System* system, OWN Trial* trial, World world, global char* table,
                     double until, bool land) {
  if (MAPPING && system->map.active) {
    map_step(system, trial, world, table, until, land);
    return 1;
  }
  if (system->course.steps < world.rules.max_steps || system->course.time == until) {
    radau_step(system, trial, world, table, until, land);
  } else {
    system->course.status = OUT_OF_STEPS;
  }
  return RADAU_COST;
}
