add_library(assay_rules STATIC
  judge.cpp foreign_checks.cpp policy.cpp rule.cpp gpu_models.cpp xids.cpp
  health.cpp kernel_log.cpp link_health.cpp memory_health.cpp pci_bus.cpp pcie_link.cpp peers.cpp
  temperature.cpp
  baselines.cpp burn_counters.cpp burn_evidence.cpp burn_results.cpp burn_speed.cpp gpu_links.cpp
  network.cpp probes.cpp rdma.cpp
  containerd.cpp toolkit.cpp
  explain.cpp manual.cpp profile.cpp report_diff.cpp)
target_link_libraries(assay_rules PUBLIC assay_core)
assay_embed(assay_rules checks.yaml default_policy.yaml gpu_models.yaml signatures.yaml xids.yaml)
