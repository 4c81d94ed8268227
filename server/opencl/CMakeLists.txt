find_package(OpenCL REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
orrery_library(orrery_opencl
  SOURCES bindings.cc buffer_pool.cc device.cc discovery.cc kernel.cc nap.cc program_cache.cc
    queues.cc transfer.cc
  DEPS orrery_kernels OpenCL::OpenCL PkgConfig::XXHASH ${CMAKE_DL_LIBS})
