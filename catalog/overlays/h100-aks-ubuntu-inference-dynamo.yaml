kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-aks-ubuntu-inference-dynamo}
spec:
  base: h100-aks-ubuntu-inference
  criteria: {service: aks, accelerator: h100, intent: inference, os: ubuntu, platform: dynamo, fabric: infiniband}
  mixins: [platform-dynamo]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling, robust-controller, secure-accelerator-access]
