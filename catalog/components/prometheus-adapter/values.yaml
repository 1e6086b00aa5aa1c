prometheus:
  url: http://kube-prometheus-prometheus.monitoring.svc
  port: 9090
rules:
  default: false
  custom:
    - seriesQuery: DCGM_FI_DEV_GPU_UTIL
      resources:
        overrides: {namespace: {resource: namespace}, pod: {resource: pod}}
      name: {as: gpu_utilization}
      metricsQuery: avg(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
    - seriesQuery: DCGM_FI_DEV_FB_USED
      resources:
        overrides: {namespace: {resource: namespace}, pod: {resource: pod}}
      name: {as: gpu_memory_used}
      metricsQuery: avg(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
    - seriesQuery: DCGM_FI_DEV_POWER_USAGE
      resources:
        overrides: {namespace: {resource: namespace}, pod: {resource: pod}}
      name: {as: gpu_power_usage}
      metricsQuery: avg(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
  external:
    - seriesQuery: DCGM_FI_DEV_POWER_USAGE
      resources: {namespaced: false}
      name: {as: dcgm_gpu_power_usage}
      metricsQuery: avg(<<.Series>>{<<.LabelMatchers>>})
