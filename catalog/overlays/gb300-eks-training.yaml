kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb300-eks-training}
spec:
  base: eks-training
  criteria: {service: eks, accelerator: gb300, intent: training, fabric: efa}
  notes: [The authors of assay have not deployed this recipe on GB300 hardware.]
  constraints:
    - {name: K8s.server.version, value: ">= 1.34"}
  componentRefs:
    - name: gpu-operator
      valuesFile: components/gpu-operator/values-grace-eks.yaml
      preManifestFiles: [components/gpu-operator/manifests/kernel-module-params.yaml]
      dependencyRefs: [nodewright-customizations]
    - name: nfd
      overrides: {topologyUpdater: {enable: true}}
    - name: nodewright-customizations
      manifestFiles: [components/nodewright-customizations/manifests/no-op.yaml]
      dependencyRefs: [nodewright-operator]
  validation:
    performance:
      checks: [nccl-all-reduce-bw-net, nccl-all-reduce-bw-nvls]
      constraints:
        - {name: nccl-all-reduce-bw-net, value: ">= 40"}
        - {name: nccl-all-reduce-bw-nvls, value: ">= 700"}
        - {name: nccl-benchmark-profile, value: gb200/eks}
