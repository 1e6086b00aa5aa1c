global:
  # Both are components of their own.
  grove: {enabled: true, install: false}
  kai-scheduler: {enabled: true, install: false}
  nats: {install: true}
nats: {config: {jetstream: {fileStore: {pvc: {enabled: true}}}}}
dynamo-operator:
  dynamo:
    metrics:
      prometheusEndpoint: http://kube-prometheus-prometheus.monitoring.svc:9090
