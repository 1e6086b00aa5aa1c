add_library(assay_platform STATIC
  archive.cpp call_watch.cpp clock.cpp command_line.cpp crypto.cpp files.cpp gzip.cpp host.cpp
  http_client.cpp interrupt.cpp program.cpp shared_library.cpp terminal.cpp worker_pool.cpp)
target_link_libraries(assay_platform
  PUBLIC assay_core
  PRIVATE ${CMAKE_DL_LIBS} OpenSSL::Crypto Threads::Threads "${ZLIB_ARCHIVE}")
# libcurl is loaded at run time.
target_include_directories(assay_platform SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
