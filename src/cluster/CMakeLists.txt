add_subdirectory(perf)

add_library(assay_cluster STATIC
  admit/admission.cpp
  bundle/argo.cpp bundle/deployers.cpp bundle/folder.cpp bundle/scripts.cpp bundle/settings.cpp
  bundle/steps.cpp
  kube/client.cpp kube/kubeconfig.cpp kube/objects.cpp kube/placement.cpp kube/scratch.cpp
  recipe/assemble.cpp recipe/catalog.cpp recipe/catalog_files.cpp recipe/constraint.cpp
  recipe/criteria.cpp recipe/merge.cpp recipe/pins.cpp recipe/query.cpp recipe/recipe.cpp recipe/resolve.cpp
  snapshot/collect.cpp snapshot/diff.cpp snapshot/host_facts.cpp snapshot/node_facts.cpp snapshot/snapshot.cpp
  validate/autoscaling_checks.cpp validate/checks.cpp validate/component_checks.cpp
  validate/device_checks.cpp validate/gang_check.cpp validate/gate_check.cpp
  validate/gateway_check.cpp validate/gpu_nodes.cpp validate/health_check.cpp
  validate/inference_check.cpp validate/jmespath.cpp validate/lint.cpp validate/metrics_checks.cpp
  validate/nccl_check.cpp validate/nccl_job.cpp validate/operator_checks.cpp validate/results.cpp
  validate/trial.cpp validate/validate.cpp)
target_link_libraries(assay_cluster PUBLIC assay_perf PRIVATE Threads::Threads)
assay_embed_folder(assay_cluster "${PROJECT_SOURCE_DIR}/catalog")
assay_embed_folder(assay_cluster "${PROJECT_SOURCE_DIR}/data/bundle")
