kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-kind-inference}
spec:
  base: kind
  criteria: {service: kind, accelerator: h100, intent: inference}
  mixins: [inference-gateway]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [inference-gateway]
