# Finds nvcc and sets ASSAY_HAVE_CUDA. The build succeeds without it, minus the burn.

set(ASSAY_HAVE_CUDA OFF)
if(ASSAY_CUDA)
  find_program(ASSAY_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(ASSAY_CUDA AND ASSAY_NVCC)
  execute_process(COMMAND "${ASSAY_NVCC}" --list-gpu-arch OUTPUT_VARIABLE nvcc_architectures)
  execute_process(COMMAND "${ASSAY_NVCC}" --version OUTPUT_VARIABLE nvcc_version)
  if(nvcc_version MATCHES "release ([0-9]+\\.[0-9]+)" AND CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.4)
    set(ASSAY_HAVE_CUDA ON)
  endif()
endif()

if(NOT ASSAY_HAVE_CUDA)
  message(NOTICE "assay: building without nvcc (CUDA 12.4 or later), so the burn is left out. "
                 "This build reports the burn as unmeasured, and a gate holds its nodes.")
  return()
endif()

# Machine code for Turing, Ampere, Ada, Hopper and both Blackwell families. Later chips compile
# the compute_90 PTX, which has every instruction that the portable kernels use.
set(architectures 75-real 80-real 89-real 90)
foreach(blackwell 100 120)
  if(nvcc_architectures MATCHES "compute_${blackwell}")
    list(APPEND architectures ${blackwell}-real)
  endif()
endforeach()
set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "Targets of the portable kernels")

set(CMAKE_CUDA_COMPILER "${ASSAY_NVCC}")
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
# Debian 12's CMake 3.25.1 is one release too old to know this flag.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit REQUIRED)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;--expt-relaxed-constexpr;--fmad=false>")
