add_library(assay_platform STATIC
  clock.cpp command_line.cpp files.cpp host.cpp interrupt.cpp shared_library.cpp terminal.cpp
  worker_pool.cpp)
target_link_libraries(assay_platform PUBLIC assay_core PRIVATE ${CMAKE_DL_LIBS})

# Apart, so that only what makes requests needs libcurl.
add_library(assay_http_client STATIC http_client.cpp)
target_link_libraries(assay_http_client PUBLIC assay_platform PRIVATE CURL::libcurl)
