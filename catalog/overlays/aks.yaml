kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: aks}
spec:
  # A parent only: with no criteria, it answers no query by itself.
  constraints:
    - {name: K8s.server.version, value: ">= 1.34"}
  componentRefs:
    - name: gpu-operator
      # The node image has the toolkit, and a second drop-in could stop containerd.
      overrides: {toolkit: {enabled: false}}
    - name: network-operator
      valuesFile: components/network-operator/values.yaml
      dependencyRefs: [cert-manager, nfd]
      manifestFiles: [components/network-operator/manifests/shared-rdma.yaml]
      expectedResources:
        - {kind: Deployment, name: network-operator}
    - name: kube-prometheus-stack
      overrides:
        prometheus:
          prometheusSpec:
            storageSpec:
              volumeClaimTemplate:
                spec:
                  storageClassName: managed-csi
                  accessModes: [ReadWriteOnce]
                  resources: {requests: {storage: 50Gi}}
  validation:
    conformance:
      checks: [cluster-autoscaling]
