add_subdirectory(cli)
add_subdirectory(cpp)
add_subdirectory(formats)
