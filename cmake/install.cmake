# What `cmake --install` puts under a prefix, and the Debian package that CPack makes of it.

include(CMakePackageConfigHelpers)

set(programs orrery orrery-server)
set(libraries orrery_shared orrery_formats_c)
add_custom_target(installed DEPENDS ${programs} ${libraries})
install(TARGETS ${programs} RUNTIME DESTINATION bin)
install(PROGRAMS deploy/backup.sh DESTINATION bin RENAME orrery-backup)

set_target_properties(orrery_formats_c PROPERTIES EXPORT_NAME formats)
install(TARGETS ${libraries} EXPORT orrery LIBRARY DESTINATION lib
        INCLUDES DESTINATION include/orrery)
install(EXPORT orrery NAMESPACE orrery:: FILE orrery-targets.cmake DESTINATION lib/cmake/orrery)
write_basic_package_version_file(orrery-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/orrery-config.cmake "${PROJECT_BINARY_DIR}/orrery-config-version.cmake"
        DESTINATION lib/cmake/orrery)
install(DIRECTORY proto/orrery DESTINATION share/orrery/proto)

install(DIRECTORY client/completions DESTINATION share/orrery USE_SOURCE_PERMISSIONS)
install(FILES deploy/systemd/orrery.sysusers DESTINATION lib/sysusers.d RENAME orrery.conf)
install(FILES README.md DESTINATION share/doc/orrery)
install(DIRECTORY docs examples DESTINATION share/doc/orrery USE_SOURCE_PERMISSIONS)
install(CODE "set(SOURCE [[${PROJECT_SOURCE_DIR}]])\nset(GENERATED [[${ORRERY_GENERATED}]])")
install(SCRIPT cmake/install_derived.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Orrery's maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "n-body jobs on OpenCL devices, served over gRPC")
set(CPACK_PACKAGE_DESCRIPTION "The server, the command line, and the C++ client library with its
CMake package and the API's proto files.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# Libraries are read off the programs. A driver is loaded later, so it has to be named.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
# What orrery-config.cmake looks for, and what a PostgreSQL store loads.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libabsl-dev, libprotobuf-dev, libpq5")
# For movies, and for the backup of a PostgreSQL store.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ffmpeg, postgresql-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND "${PROJECT_SOURCE_DIR}/deploy/debian/")
include(CPack)
