find_package(Freetype REQUIRED)
find_package(PNG REQUIRED)
find_file(ORRERY_FONT DejaVuSans.ttf REQUIRED DOC "The font of pictures' labels, to be embedded"
  PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu TTF)

orrery_library(orrery_render
  SOURCES colours.cc density.cc density_picture.cc ffmpeg.cc image.cc labels.cc orbit_picture.cc
          output.cc png.cc render.cc text.cc view.cc
  DEPS orrery_formats absl::str_format absl::strings)
target_link_libraries(orrery_render PRIVATE Freetype::Freetype PNG::PNG)
target_compile_definitions(orrery_render PRIVATE ORRERY_FONT="${ORRERY_FONT}")
