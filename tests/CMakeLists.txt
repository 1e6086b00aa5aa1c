find_package(GTest CONFIG)
if(NOT GTest_FOUND)
  message(STATUS "GoogleTest is not installed, so there are no test targets")
  return()
endif()

add_library(stand_in_nvml SHARED EXCLUDE_FROM_ALL stand_in/nvml.cpp)
target_link_libraries(stand_in_nvml PRIVATE nvml_header)
set_target_properties(stand_in_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand-in")

# In a folder of its own, since the burn must not find it.
add_library(stand_in_nccl SHARED EXCLUDE_FROM_ALL stand_in/nccl.cpp)
set_target_properties(stand_in_nccl PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand-in-nccl")
if(ASSAY_SANITIZE)
  # Callers know only the C ABI, in which its handles are plain pointers.
  target_compile_options(stand_in_nccl PRIVATE -fno-sanitize=function)
endif()

add_library(assay_readers STATIC EXCLUDE_FROM_ALL fuzz/readers.cpp)
target_link_libraries(assay_readers PUBLIC assay_acceptance assay_cluster assay_gate assay_node)
add_executable(assay-fuzz EXCLUDE_FROM_ALL fuzz/main.cpp)
target_link_libraries(assay-fuzz PRIVATE assay_readers -fsanitize=fuzzer)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(assay-tests EXCLUDE_FROM_ALL ${unit_tests})
target_link_libraries(assay-tests PRIVATE assay_readers GTest::gmock)
target_compile_options(assay-tests PRIVATE -O1)

add_custom_target(tests DEPENDS assay-manual assay-gate-manual assay-tests stand_in_nccl
                  stand_in_nvml)

function(has_pytest result python)
  execute_process(COMMAND "${python}" -c "import pytest" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(ASSAY_PYTHON python3 HINTS /usr/bin VALIDATOR has_pytest)

function(assay_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "ASSAY_BUILD=${PROJECT_BINARY_DIR};PYTHON=${ASSAY_PYTHON}" TIMEOUT 3600)
endfunction()

# In a cross build, the workers that the tests start need the emulator too.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
assay_test(unit env "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand-in" "ASSAY_EMULATOR=${emulator}"
           ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:assay-tests> --gtest_brief=1)
if(ASSAY_SANITIZE STREQUAL "thread")
  assay_test(gate "${ASSAY_PYTHON}" -m pytest -m "not unsanitized"
             tests/e2e/test_access.py tests/e2e/test_gate.py tests/e2e/test_lasting_rma.py
             tests/e2e/test_record.py tests/e2e/test_service.py tests/e2e/test_stores.py)
else()
  set(chosen "")
  if(ASSAY_SANITIZE)
    set(chosen -m "not unsanitized")
  endif()
  assay_test(end_to_end "${ASSAY_PYTHON}" -m pytest ${chosen} tests/e2e)
  assay_test(cluster "${ASSAY_PYTHON}" -m pytest ${chosen} tests/cluster)
endif()

if(ASSAY_HAVE_CUDA)
  add_executable(assay-gpu-tests EXCLUDE_FROM_ALL
    gpu/drill_test.cpp gpu/kernels_test.cpp gpu/tcgen05_model.cu)
  set_target_properties(assay-gpu-tests PROPERTIES CUDA_ARCHITECTURES 90-real)
  target_include_directories(assay-gpu-tests PRIVATE .)
  target_link_libraries(assay-gpu-tests PRIVATE assay_load assay_rules GTest::gmock_main)
  add_dependencies(tests assay-gpu-tests)
  assay_test(gpu scripts/test-gpu)
  set_tests_properties(gpu PROPERTIES
    LABELS gpu RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "no GPU on this machine")
endif()
