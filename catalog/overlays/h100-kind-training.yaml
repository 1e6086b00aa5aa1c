kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-kind-training}
spec:
  base: kind
  criteria: {service: kind, accelerator: h100, intent: training}
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling]
