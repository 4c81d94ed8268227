orrery_library(orrery_base
  SOURCES file.cc log.cc process.cc
  DEPS absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor
       absl::str_format absl::strings absl::synchronization absl::time Threads::Threads)
