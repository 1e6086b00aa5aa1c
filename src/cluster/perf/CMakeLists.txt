add_library(assay_perf STATIC
  completion.cpp completion_chunk.cpp curl_loop.cpp event_stream.cpp http_response.cpp load.cpp
  load_judge.cpp load_result.cpp narrow.cpp nccl_judge.cpp nccl_log.cpp nccl_paths.cpp
  nccl_table.cpp plain_loop.cpp prompts.cpp streams.cpp sweep.cpp tally.cpp)
target_link_libraries(assay_perf PUBLIC assay_platform PRIVATE Threads::Threads)
# libcurl is loaded at run time.
target_include_directories(assay_perf SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
