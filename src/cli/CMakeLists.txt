add_executable(assay
  burn.cpp burn_progress.cpp combine.cpp diff.cpp explain.cpp flags.cpp fleet.cpp fleet_client.cpp
  fleet_show.cpp health.cpp main.cpp network.cpp node_report.cpp onboard.cpp profile.cpp
  runtime.cpp send.cpp show.cpp submit.cpp)
target_link_libraries(assay PRIVATE assay_load assay_node assay_rules)
