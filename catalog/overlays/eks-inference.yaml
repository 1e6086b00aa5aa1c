kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: eks-inference}
spec:
  base: eks
  criteria: {service: eks, intent: inference}
  mixins: [inference-gateway]
  validation:
    conformance:
      checks: [inference-gateway]
