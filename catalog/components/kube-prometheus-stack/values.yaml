fullnameOverride: kube-prometheus
# They are a component of their own, so that they can be upgraded.
crds: {enabled: false}
prometheus:
  prometheusSpec:
    # Otherwise it ignores the monitors of other releases, such as the GPU exporter's.
    serviceMonitorSelectorNilUsesHelmValues: false
    podMonitorSelectorNilUsesHelmValues: false
