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
