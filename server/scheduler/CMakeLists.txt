orrery_library(orrery_scheduler
  SOURCES peers.cc placement.cc ranking.cc reasons.cc riders.cc round.cc scheduler.cc state.cc
  DEPS orrery_proto absl::node_hash_map)
add_dependencies(orrery_scheduler orrery_framelog) # footprint.h includes its generated header.
