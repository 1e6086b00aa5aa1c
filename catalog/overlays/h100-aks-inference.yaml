kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-aks-inference}
spec:
  base: aks
  criteria: {service: aks, accelerator: h100, intent: inference, fabric: infiniband}
  mixins: [inference-gateway]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [inference-gateway]
