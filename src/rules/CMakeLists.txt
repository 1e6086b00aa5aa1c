add_library(assay_rules STATIC
  burn_counters.cpp burn_evidence.cpp burn_results.cpp burn_speed.cpp gpu_links.cpp gpu_models.cpp
  health.cpp judge.cpp network.cpp pcie_link.cpp policy.cpp rule.cpp temperature.cpp xids.cpp)
target_link_libraries(assay_rules PUBLIC assay_core)
assay_embed(assay_rules default_policy.yaml gpu_models.yaml xids.yaml)
