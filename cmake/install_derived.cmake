# Runs during an install, for what follows from the prefix or from the files as they are then.
cmake_policy(VERSION 3.25)

# The public headers, and those of ours that they include.
set(pending base/status_macros.h client/cpp/client.h client/cpp/private_server.h
            client/formats/c_api.h client/formats/elements.h client/formats/formats.h
            client/formats/grid.h client/formats/systems.h)
set(seen)
while(pending)
  list(POP_FRONT pending header)
  set(path "${SOURCE}/${header}")
  if(NOT EXISTS "${path}")
    set(path "${GENERATED}/${header}")
  endif()
  if(header IN_LIST seen OR NOT EXISTS "${path}")
    continue()
  endif()
  list(APPEND seen "${header}")
  cmake_path(GET header PARENT_PATH folder)
  file(INSTALL "${path}" DESTINATION "${CMAKE_INSTALL_PREFIX}/include/orrery/${folder}")
  file(STRINGS "${path}" includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()

set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

file(STRINGS "${SOURCE}/deploy/debian/built-in" packages REGEX "^[^#]")
foreach(package IN LISTS packages)
  file(INSTALL "/usr/share/doc/${package}/copyright" OPTIONAL RENAME "${package}.txt"
       DESTINATION "${CMAKE_INSTALL_PREFIX}/share/doc/orrery/licenses")
endforeach()

# CPack installs into a folder of its own, for /usr.
set(programs "${CMAKE_INSTALL_PREFIX}/bin")
if(programs MATCHES "/_CPack_Packages/")
  set(programs /usr/bin)
endif()
file(READ "${SOURCE}/deploy/systemd/orrery.service" unit)
string(REPLACE /usr/local/bin "${programs}" unit "${unit}")
file(WRITE "${prefix}/lib/systemd/system/orrery.service" "${unit}")

# Where the shells look. Debian's zsh has one folder for packages, and another under /usr/local.
set(zsh site-functions)
if(programs STREQUAL /usr/bin)
  set(zsh vendor-completions)
endif()
file(MAKE_DIRECTORY "${prefix}/share/bash-completion/completions" "${prefix}/share/zsh/${zsh}")
foreach(program orrery orrery-server)
  file(CREATE_LINK ../../orrery/completions/orrery.bash
       "${prefix}/share/bash-completion/completions/${program}" SYMBOLIC)
endforeach()
file(CREATE_LINK ../../orrery/completions/_orrery "${prefix}/share/zsh/${zsh}/_orrery" SYMBOLIC)
