inferenceExtension: {enabled: true}
# Read by manifests/gateway.yaml. The load balancer has no authentication.
allowedSourceRanges: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]
