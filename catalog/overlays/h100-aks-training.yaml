kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-aks-training}
spec:
  base: aks
  criteria: {service: aks, accelerator: h100, intent: training, fabric: infiniband}
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling]
    performance:
      checks: [nccl-all-reduce-bw]
      constraints:
        - {name: nccl-all-reduce-bw, value: ">= 100"}
