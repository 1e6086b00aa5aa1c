cmake_minimum_required(VERSION 3.25)
project(assay VERSION 0.1.0 LANGUAGES CXX)

option(ASSAY_CUDA "Build the burn when nvcc is found" ON)
option(ASSAY_TESTS "Define the test and benchmark targets" ON)

include(cmake/toolchain_settings.cmake)
include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

add_subdirectory(src/core)
add_subdirectory(src/platform)
add_subdirectory(src/rules)
add_subdirectory(src/node)
add_subdirectory(src/cli)
add_subdirectory(src/gate)
include(cmake/packaging.cmake)

if(ASSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
