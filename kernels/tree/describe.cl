// The work on single nodes: describes them from the leaves up, and passes local expansions down. A
// work-item takes one node. WIDTH is 1.
#include "tree/expansion.cl"

kernel void gather_points(global const double* position, global const double* mass, int count,
                          Units units, global const uint* order, global Point* points) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int body = order[i];
  const double3 x = vload3(body, position) * units.per_length;
  const Point point = {x.x, x.y, x.z, mass[body] * units.per_mass,
                       body_softening2(mass, body, count, units)};
  points[i] = point;
}

// Sums over a node's bodies or children. Places are taken from one of them, so that a node whose
// bodies coincide has no size at all.
typedef struct {
  double3 origin, low, high, moment;
  double mass;
  float least_softening2, most_softening2;
  int step_level;
} Survey;

INLINE Survey begin_survey(double3 origin) {
  const Survey survey = {origin, (double3)0, (double3)0, (double3)0, 0, INFINITY, 0, 0};
  return survey;
}

INLINE void survey_part(Survey* survey, double3 middle, double3 half_side, double3 centre,
                        double mass, float least_softening2, float most_softening2,
                        int step_level) {
  survey->low = fmin(survey->low, middle - survey->origin - half_side);
  survey->high = fmax(survey->high, middle - survey->origin + half_side);
  survey->moment += mass * (centre - survey->origin);
  survey->mass += mass;
  survey->least_softening2 = fmin(survey->least_softening2, least_softening2);
  survey->most_softening2 = fmax(survey->most_softening2, most_softening2);
  survey->step_level = max(survey->step_level, step_level);
}

// Fills in all but the radii and the spread. `from` and `to` are the outlines of the node and of
// the next one.
INLINE void end_survey(Survey survey, int2 from, int2 to, Receiver* receiver, Source* source) {
  const double3 middle = survey.origin + (survey.low + survey.high) / 2;
  const float3 half_side = convert_float3((survey.high - survey.low) / 2);
  const float scale = sqrt(norm2(half_side));
  const Receiver as_receiver = {middle.x,
                                middle.y,
                                middle.z,
                                {half_side.x, half_side.y, half_side.z},
                                scale,
                                0,
                                survey.least_softening2,
                                survey.most_softening2,
                                from.x,
                                to.x - from.x,
                                -1,
                                survey.step_level};
  const Source as_source = {
      survey.mass > 0 ? survey.origin + survey.moment * (1 / survey.mass) : middle,
      0,
      survey.mass,
      0,
      from.y,
      to.y - from.y,
      from.x,
      to.x - from.x,
      survey.least_softening2,
      survey.most_softening2};
  *receiver = as_receiver;
  *source = as_source;
}

// r^ORDER.
INLINE float to_order(float r2) {
  float power = ORDER % 2 ? native_sqrt(r2) : 1;
  UNROLLED(k, ORDER / 2) power *= r2;
  return power;
}

// `sum` is of mass times (r / radius)^ORDER.
INLINE float spread_of(Source source, float sum) {
  return sum > 0 ? source.radius * native_powr(sum / source.mass, 1.0f / ORDER) : 0;
}

#define DESCRIBE_PARAMETERS                                                                      \
  int first_node, int nodes, int count, global const int2 *outlines, global Receiver *receivers, \
      global uint4 *sources, global real4 *multipoles

// `step_levels` is read only if `stepped`.
kernel void describe_leaves(DESCRIBE_PARAMETERS, global const Point* points,
                            global const uint* order, global const uchar* step_levels,
                            int stepped) {
  const int node = get_global_id(0);
  if (node >= nodes) return;
  const int begin = outlines[node].x, end = node + 1 < nodes ? outlines[node + 1].x : count;
  Survey survey = begin_survey(PLACE(points[begin]));
  for (int i = begin; i < end; ++i) {
    const Point p = points[i];
    survey_part(&survey, PLACE(p), (double3)0, PLACE(p), p.mass, p.softening2, p.softening2,
                stepped ? step_levels[order[i]] : 0);
  }
  Receiver receiver;
  Source source;
  end_survey(survey, (int2)(begin, 0), (int2)(end, 0), &receiver, &source);

  float reach2 = 0, radius2 = 0;
  for (int i = begin; i < end; ++i) {
    const Point p = points[i];
    if (p.mass > 0) radius2 = fmax(radius2, norm2(convert_float3(source.centre - PLACE(p))));
    reach2 = fmax(reach2, norm2(convert_float3(PLACE(receiver) - PLACE(p))));
  }
  receiver.radius = sqrt(reach2);
  source.radius = sqrt(radius2);

  const real unit = per_scale(source.radius);
  real moments[MOMENTS], monomials[TERMS];
  UNROLLED(k, MOMENTS) moments[k] = 0;
  float powers = 0;
  for (int i = begin; i < end; ++i) {
    const Point p = points[i];
    const real3 d = to_real3(source.centre - PLACE(p)) * (p.mass > 0 ? unit : 0);
    make_monomials(d.x, d.y, d.z, monomials);
    UNROLLED(k, MOMENTS) moments[k] = fma(p.mass, monomials[k], moments[k]);
    powers += (float)p.mass * to_order(norm2(convert_float3(d)));
  }
  source.spread = spread_of(source, powers);
  receivers[node] = receiver;
  store_source(source, sources, node);
  store_moments(moments, multipoles, node);
}

kernel void describe_parents(DESCRIBE_PARAMETERS) {
  if (get_global_id(0) >= nodes) return;
  const int node = first_node + get_global_id(0);
  const int2 from = outlines[node];
  const int2 to = node + 1 < first_node + nodes ? outlines[node + 1] : (int2)(count, first_node);
  Survey survey = begin_survey(PLACE(receivers[from.y]));
  for (int child = from.y; child < to.y; ++child) {
    const Receiver r = receivers[child];
    const Source s = load_source(sources, child);
    survey_part(&survey, PLACE(r), (double3)(r.half_side[0], r.half_side[1], r.half_side[2]),
                s.centre, multipoles[plane_place(child, 0, MOMENT_PLANES)].x, r.least_softening2,
                r.most_softening2, r.step_level);
  }
  Receiver receiver;
  Source source;
  end_survey(survey, from, to, &receiver, &source);

  for (int child = from.y; child < to.y; ++child) {
    const Source s = load_source(sources, child);
    const float reach = sqrt(norm2(convert_float3(source.centre - s.centre))) + s.radius;
    if (s.mass > 0) source.radius = fmax(source.radius, reach);
    const float3 apart = convert_float3(PLACE(receiver) - PLACE(receivers[child]));
    receiver.radius = fmax(receiver.radius, sqrt(norm2(apart)) + receivers[child].radius);
    receivers[child].parent = node;
  }
  // The box's farthest corner bounds the radii too.
  const float3 corner =
      fabs(convert_float3(source.centre - PLACE(receiver))) +
      (float3)(receiver.half_side[0], receiver.half_side[1], receiver.half_side[2]);
  receiver.radius = fmin(receiver.radius, receiver.scale);
  source.radius = fmin(source.radius, sqrt(norm2(corner)));

  const real unit = per_scale(source.radius);
  real moments[MOMENTS], own[MOMENTS], monomials[TERMS];
  UNROLLED(k, MOMENTS) moments[k] = 0;
  float powers = 0;
  for (int child = from.y; child < to.y; ++child) {
    const Source s = load_source(sources, child);
    if (s.mass == 0) continue;
    const real3 d = to_real3(source.centre - s.centre) * unit;
    load_moments(multipoles, child, own);
    rescale_moments(s.radius * unit, own);
    make_monomials(d.x, d.y, d.z, monomials);
#define X(a, a_degree, b, b_degree, both, last)                \
  if (HAS_MOMENT(a_degree) && HAS_MOMENT(a_degree + b_degree)) \
    moments[both % MOMENTS] = fma(own[a % MOMENTS], monomials[b], moments[both % MOMENTS]);
    FOR_PRODUCTS(X)
#undef X
    const float spread = s.spread * (float)unit;
    powers += s.mass * to_order(norm2(convert_float3(d)) + spread * spread);
  }
  source.spread = spread_of(source, powers);
  receivers[node] = receiver;
  store_source(source, sources, node);
  store_moments(moments, multipoles, node);
}

// Adds each node's parent's local expansion to its own. Only nodes above the leaves store one.
kernel void inherit_locals(int first_node, int nodes, Scope scope, global const Receiver* receivers,
                           global real* locals) {
  const int node = first_node + get_global_id(0);
  if (get_global_id(0) >= nodes || !in_scope(receivers + node, scope)) return;
  const Receiver own = receivers[node], parent = receivers[own.parent];
  real inherited[TERMS], shifted[TERMS], powers[ORDER + 1] = {1, 1};
  UNROLLED(k, TERMS) inherited[k] = locals[(size_t)(own.parent - scope.leaves) * TERMS + k];
  const real3 d = to_real3(PLACE(own) - PLACE(parent));
  shift_locals(inherited, parent.scale, d.x, d.y, d.z, ORDER, shifted);
  UNROLLED(k, ORDER - 1) powers[k + 2] = powers[k + 1] * (own.scale * per_scale(parent.scale));
  global real* to = locals + (size_t)(node - scope.leaves) * TERMS;
  to[0] += shifted[0];
#define X(term, degree, lower, axis, power) to[term] = fma(shifted[term], powers[degree], to[term]);
  FOR_TERMS(X)
#undef X
}

// Between the field and a run of sorted bodies, for devices that share an evaluation.
kernel void move_field(global const uint* order, int first, int count, int to_field,
                       global double4* field, global double4* run) {
  const int i = get_global_id(0);
  if (i >= count) return;
  if (to_field) {
    field[order[first + i]] = run[i];
  } else {
    run[i] = field[order[first + i]];
  }
}
