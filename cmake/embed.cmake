# cmake -DOUTPUT=file -DROOT=dir "-DFILES=a;b" -P embed.cmake: writes {"name", "text"} for C++.
set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name "${ROOT}" "${path}")
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
