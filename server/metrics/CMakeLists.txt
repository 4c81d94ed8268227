find_package(prometheus-cpp REQUIRED)
orrery_library(orrery_metrics SOURCES metrics.cc process.cc DEPS orrery_proto prometheus-cpp::pull)
