// Where a system lies while it is in a convoy: its way in, its kicks and drifts, and its way out.
//
// Defines: HEAD_BYTES and BODY_BYTES, the room that the host leaves for a Head and for a body.
#ifndef BERTH_CL
#define BERTH_CL

#include "fault.cl"
#include "pair.cl"

// physics::Voyage, member for member.
typedef struct {
  Units units;  // With the centre of time 0.
  double centre_velocity[3];
  double start, time_step;  // Step k, counting from 1, ends at start + k time_step.
  double lengths[8];        // Of a step's stages. With 0 the bodies stay as they are.
  long steps_taken;
  long earlier_steps;  // Before `start`; errors count them too.
  int count, stages, launches, padding;
} Voyage;

typedef struct {
  Voyage voyage;
  long fault;
} Head;

typedef char BerthFits[sizeof(Head) <= HEAD_BYTES && 6 * sizeof(double4) <= BODY_BYTES ? 1 : -1];

// Each array has `room` bodies, a multiple of 32. Positions lie twice over, as a launch reads one
// copy and writes the other, and have the scaled mass in w.
typedef struct {
  global Head* head;
  global double4 *velocity, *field, *position;
  global real4* rounded;
  int room;
} Berth;

INLINE Berth berth_of(global char* berths, int room, int row) {
  global char* start = berths + row * (HEAD_BYTES + (size_t)room * BODY_BYTES);
  global double4* arrays = (global double4*)(start + HEAD_BYTES);
  const Berth berth = {.head = (global Head*)start,
                       .velocity = arrays,
                       .field = arrays + room,
                       .position = arrays + 2 * room,
                       .rounded = (global real4*)(arrays + 4 * room),
                       .room = room};
  return berth;
}

// Opens the stage that a launch will close, as kick_drift.cl does.
INLINE void open_stage(Berth berth, int launch, int i, double4 body, double3 v, double3 a) {
  global const Voyage* voyage = &berth.head->voyage;
  const long step = voyage->steps_taken + launch / voyage->stages + 1;
  const double length = voyage->lengths[launch % voyage->stages];
  if (length != 0) {
    v = fma(a, (double3)(length / 2), v);
    body.xyz = fma(v, (double3)length, body.xyz);
    check_finite(body.xyz, voyage->earlier_steps + step, &berth.head->fault);
  }
  const double per_length = voyage->units.per_length;
  double3 scaled = body.xyz * per_length;
  if (REAL_BITS == 32) {
    const double time = voyage->start + step * voyage->time_step;
    const double3 centre =
        vload3(0, voyage->units.centre) + time * vload3(0, voyage->centre_velocity);
    // On a grid, so that the last bit of the time does not reach the forces.
    scaled -= rint(centre * (8 * per_length)) * 0.125;
  }
  berth.velocity[i] = (double4)(v, 0);
  berth.position[launch % 2 * berth.room + i] = body;
  berth.rounded[launch % 2 * berth.room + i] = (real4)(scaled.x, scaled.y, scaled.z, body.w);
}

INLINE void close_stage(Berth berth, int launch, int i, double4 field) {
  global const Voyage* voyage = &berth.head->voyage;
  const double length = voyage->lengths[launch % voyage->stages];
  double3 v = berth.velocity[i].xyz;
  if (length != 0) {
    v = fma(field.xyz, (double3)(length / 2), v);
    check_finite(v, voyage->earlier_steps + voyage->steps_taken + launch / voyage->stages + 1,
                 &berth.head->fault);
  }
  if (launch + 1 < voyage->launches) {
    open_stage(berth, launch + 1, i, berth.position[launch % 2 * berth.room + i], v, field.xyz);
  } else {
    berth.velocity[i] = (double4)(v, 0);
    berth.field[i] = field;
  }
}

// One work-group takes a system in. Past its last body there are massless ones, far away.
kernel void embark(global char* berths, int room, int row, Voyage voyage,
                   global const double* position, global const double* velocity,
                   global const double* mass, global const double4* field) {
  const Berth berth = berth_of(berths, room, row);
  if (get_local_id(0) == 0) *berth.head = (Head){voyage, 0};
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int i = get_local_id(0); i < room; i += get_local_size(0)) {
    if (i < voyage.count) {
      const double4 body = (double4)(vload3(i, position), mass[i] * voyage.units.per_mass);
      open_stage(berth, 0, i, body, vload3(i, velocity), field[i].xyz);
    } else {
      berth.position[i] = berth.position[room + i] = 0;
      berth.rounded[i] = berth.rounded[room + i] = (real4)(0x1p30f, 0, 0, 0);
    }
  }
}

kernel void disembark(global char* berths, int room, int row, global double* position,
                      global double* velocity, global double4* field, global long* fault) {
  const Berth berth = berth_of(berths, room, row);
  const int i = get_global_id(0);
  if (i >= berth.head->voyage.count) return;
  vstore3(berth.position[(berth.head->voyage.launches - 1) % 2 * room + i].xyz, i, position);
  vstore3(berth.velocity[i].xyz, i, velocity);
  field[i] = berth.field[i];
  if (i == 0 && *fault == 0) *fault = berth.head->fault;
}

#endif
