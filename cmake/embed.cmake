# assay_embed(TARGET FILE...) lets TARGET write `#include "data/NAME.inc"` for a string literal
# that holds data/NAME.
function(assay_embed target)
  foreach(name IN LISTS ARGN)
    set(source "${PROJECT_SOURCE_DIR}/data/${name}")
    file(READ "${source}" text)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/embedded/data/${name}.inc"
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  endforeach()
  target_include_directories(${target} PRIVATE "${PROJECT_BINARY_DIR}/embedded")
endfunction()

# assay_embed_folder(TARGET FOLDER) lets TARGET write `#include "NAME.inc"`, where NAME is the
# folder's, for the entries of a map from each file's path in it to its text.
function(assay_embed_folder target folder)
  cmake_path(ABSOLUTE_PATH folder OUTPUT_VARIABLE root)
  cmake_path(GET root FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${root}/*")
  set(entries "")
  foreach(source IN LISTS sources)
    file(READ "${source}" text)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${root}" OUTPUT_VARIABLE name)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/embedded/${folder}.inc" CONTENT "@entries@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  target_include_directories(${target} PRIVATE "${PROJECT_BINARY_DIR}/embedded")
endfunction()
