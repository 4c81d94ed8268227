// The massive bodies of a job that is one system. One work-item runs the first three kernels.
#include "planets/slot.cl"

kernel void start_system(Rules rules, global Slot* slot, global double* position,
                         global double* velocity, global double* mass, global double* radius,
                         global const int* members, int count, double step) {
  const Bodies bodies = {position, velocity, mass, radius, 0, members};
  load_system(&slot->system, rules, bodies, 0, count, step);
}

// Until it arrives or stops, or the budget or the table's rows are used up.
kernel void advance_system(Rules rules, global const Potential* potentials, global Log* log,
                           global Slot* slot, global char* table, int rows, double until, int land,
                           int budget) {
  const World world = {rules, potentials, log};
  global Course* course = &slot->system.course;
  course->interactions = course->rows = 0;
  if (course->status == ARRIVED) course->status = RUNNING;
  while (course->status == RUNNING && budget > 0 && (!TABLE || course->rows < rows)) {
    budget -= take_step(&slot->system, slot->trial, world, table, until, land);
  }
}

kernel void show_system(global const Slot* slot, global double* position, global double* velocity,
                        global double* mass, global double* radius, global int* absorbed) {
  const Bodies bodies = {position, velocity, mass, radius, absorbed};
  store_bodies(&slot->system, bodies);
}

// The members' field at every body. The potential holds twice the post-Newtonian energy, since half
// the sum of m times it is taken.
kernel void sum_field(Rules rules, global const double* position, global const double* velocity,
                      global const double* mass, global const int* absorbed,
                      global const int* members, int member_count, int count,
                      global double4* field) {
  const int i = get_global_id(0);
  if (i >= count) return;
  double4 sum = 0;
  for (int k = member_count - 1; k >= 0 && !((MERGE || HALT) && absorbed[i]); --k) {
    const int j = members[k];
    if (j == i || mass[j] == 0) continue;
    const double3 gap = vload3(j, position) - vload3(i, position);
    const double gm = rules.gravity * mass[j], distance2 = norm2(gap) + rules.softening2;
    sum += (double4)(gm * inverse_cube_of(distance2) * gap, -gm / sqrt(distance2));
    if (RELATIVITY && k == 0) {
      const Phase relative = phase(gap, vload3(j, velocity) - vload3(i, velocity));
      sum.w += 2 * relativistic_energy(relative, gm, rules.gravity * mass[i], rules);
    }
  }
  field[i] = sum;
}
