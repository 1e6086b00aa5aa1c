# Enables CUDA with the nvcc that choose_nvcc.cmake picks, and sets ASSAY_HAVE_CUDA. The build
# succeeds without one, minus the burn.

include("${CMAKE_CURRENT_LIST_DIR}/choose_nvcc.cmake")
# For scripts/package and the tests.
set(ASSAY_CUDA_RELEASE "${nvcc_release}" CACHE INTERNAL "")
if(NOT nvcc)
  set(ASSAY_HAVE_CUDA OFF)
  return()
endif()
set(ASSAY_HAVE_CUDA ON)

# CMake keeps to the compiler and libraries that it first found, but a later run may choose another
# toolkit, as after micromamba is installed.
if(DEFINED ASSAY_LAST_NVCC AND NOT ASSAY_LAST_NVCC STREQUAL nvcc)
  file(REMOVE "${CMAKE_PLATFORM_INFO_DIR}/CMakeCUDACompiler.cmake")
  get_directory_property(remembered CACHE_VARIABLES)
  list(FILTER remembered INCLUDE REGEX "^(CUDA_|CUDAToolkit_|CMAKE_CUDA_COMPILER$)")
  foreach(variable IN LISTS remembered)
    unset(${variable} CACHE)
  endforeach()
endif()
set(ASSAY_LAST_NVCC "${nvcc}" CACHE INTERNAL "")

# A driver older than the toolkit cannot compile its PTX, so every chip from Turing to Blackwell gets
# machine code. That also runs on later minor versions: 80 on 8.6, 100 on 10.3 and 120 on 12.1. Later
# chips compile the compute_90 PTX, which has every instruction that the portable kernels use.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 89-real 90)
  if(nvcc_release VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
endif()

set(CMAKE_CUDA_COMPILER "${nvcc}")
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
# Debian 12's CMake 3.25.1 is one release too old to know this flag.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
block(PROPAGATE CUDAToolkit_INCLUDE_DIRS)
  # For a project that requires 3.25, that release also stops if the toolkit lacks nvToolsExt, as
  # CUDA 12.9 and 13 do.
  set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)
  find_package(CUDAToolkit REQUIRED)
endblock()
# A kernel that spills on any chip is an error: it would test that chip at a fraction of its speed.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xptxas=--warn-on-spills>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false>")
