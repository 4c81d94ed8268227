orrery_library(orrery_pool
  SOURCES device_health.cc exchange.cc inventory.cc pool.cc process.cc supervisor.cc
  DEPS orrery_metrics orrery_protocol absl::synchronization Threads::Threads)
