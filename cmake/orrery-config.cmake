# find_package(orrery) defines orrery::client, and orrery::formats for the C interface alone.
include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(Protobuf)
include("${CMAKE_CURRENT_LIST_DIR}/orrery-targets.cmake")
