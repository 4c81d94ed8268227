# The kinds of target that the folders declare. Includes are written from the project's root.

set(ORRERY_GENERATED "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${ORRERY_GENERATED}")

add_library(orrery_options INTERFACE)
target_include_directories(orrery_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(orrery_options SYSTEM INTERFACE "${ORRERY_GENERATED}")
target_compile_definitions(orrery_options INTERFACE ORRERY_VERSION="${PROJECT_VERSION}")
# No contraction: a seed must give the same bodies on every host.
# GCC takes each file of a unity build for a header, and so warns of private types in it.
target_compile_options(orrery_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                       -Wno-subobject-linkage
                       -ffp-contract=off $<$<BOOL:${ORRERY_WERROR}>:-Werror>)
target_link_options(orrery_options INTERFACE LINKER:--as-needed)

# orrery_library(NAME SOURCES ... DEPS ...)
function(orrery_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPS" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC orrery_options ${ARG_DEPS})
endfunction()

# orrery_test(NAME [TOGETHER] SOURCES ... DEPS ...): one GoogleTest program, in build/tests. CTest
# runs each of its tests in a process of its own, unless they share a set-up that is slow.
function(orrery_test name)
  cmake_parse_arguments(ARG "TOGETHER" "" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE orrery_options GTest::gmock GTest::gtest_main ${ARG_DEPS})
  target_compile_options(${name} PRIVATE -O0) # A third of the build time.
  target_compile_definitions(
    ${name} PRIVATE ORRERY_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  if(ARG_TOGETHER)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
  else()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
  endif()
endfunction()

# orrery_protos(OUT_VAR [GRPC] ROOT dir FILES ...): generates C++ for FILES, named from ROOT.
function(orrery_protos out)
  cmake_parse_arguments(ARG "GRPC" "ROOT" "FILES" ${ARGN})
  set(sources)
  foreach(file IN LISTS ARG_FILES)
    string(REGEX REPLACE "\\.proto$" "" stem "${ORRERY_GENERATED}/${file}")
    set(outputs "${stem}.pb.cc" "${stem}.pb.h")
    set(flags "--cpp_out=${ORRERY_GENERATED}")
    if(ARG_GRPC)
      set(outputs "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h")
      set(flags "--grpc_out=${ORRERY_GENERATED}"
                "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc ${flags} -I "${PROJECT_SOURCE_DIR}/proto"
              -I "${PROJECT_SOURCE_DIR}" "${ARG_ROOT}/${file}"
      DEPENDS "${ARG_ROOT}/${file}"
      VERBATIM)
    list(APPEND sources ${outputs})
  endforeach()
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -w)
  set(${out} ${sources} PARENT_SCOPE)
endfunction()
