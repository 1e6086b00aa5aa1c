kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-kind-inference-dynamo}
spec:
  base: h100-kind-inference
  criteria: {service: kind, accelerator: h100, intent: inference, platform: dynamo}
  mixins: [platform-dynamo]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling, robust-controller, secure-accelerator-access]
