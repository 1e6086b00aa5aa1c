add_executable(assay
  burn.cpp burn_progress.cpp checks.cpp combine.cpp diff.cpp explain.cpp flags.cpp fleet.cpp fleet_client.cpp
  fleet_show.cpp health.cpp main.cpp network.cpp node_report.cpp onboard.cpp profile.cpp
  runtime.cpp send.cpp show.cpp submit.cpp
  admit.cpp bundle.cpp catalog.cpp cluster_flags.cpp inference.cpp nccl.cpp recipe.cpp snapshot.cpp
  validate.cpp)
target_link_libraries(assay PRIVATE assay_cluster assay_load assay_node assay_rules)
