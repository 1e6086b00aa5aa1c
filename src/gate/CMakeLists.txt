add_library(assay_gate STATIC api.cpp decide.cpp sqlite.cpp sqlite_store.cpp)
target_link_libraries(assay_gate
  PUBLIC assay_platform assay_rules
  PRIVATE "${SQLITE_ARCHIVE}" OpenSSL::Crypto Threads::Threads m)

add_executable(assay-gate http_server.cpp main.cpp)
target_link_libraries(assay-gate PRIVATE assay_gate Boost::headers)
