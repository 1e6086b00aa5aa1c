kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-gke-cos-training}
spec:
  base: gke
  criteria: {service: gke, accelerator: h100, intent: training, os: cos, fabric: tcpxo}
  mixins: [os-cos]
  notes:
    - The authors of assay have not deployed this recipe on H100 hardware.
    - >-
      No NCCL check is declared, because a TCPXO pod must name your own networks.
      Run nccl-tests yourself, and judge the log with assay nccl --floor 250.
  componentRefs:
    - name: gke-nccl-tcpxo
      dependencyRefs: [gpu-operator]
      manifestFiles: [components/gke-nccl-tcpxo/manifests/daemons.yaml]
      expectedResources:
        - {kind: DaemonSet, name: nccl-tcpxo-installer}
        - {kind: DaemonSet, name: device-injector}
  validation:
    conformance:
      checks: [gang-scheduling]
