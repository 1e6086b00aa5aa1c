find_package(GTest REQUIRED CONFIG)
  add_executable(assay-gpu-tests EXCLUDE_FROM_ALL gpu/drill_test.cpp)
  target_link_libraries(assay-gpu-tests PRIVATE assay_load assay_rules GTest::gmock_main)
