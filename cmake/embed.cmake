# cmake -DOUTPUT=file "-DFILES=a;b" -P embed.cmake: writes {"name", "text"} initialisers for C++.
set(entries "")
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME)
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
