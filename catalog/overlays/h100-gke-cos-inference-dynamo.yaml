kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-gke-cos-inference-dynamo}
spec:
  base: h100-gke-cos-inference
  criteria: {service: gke, accelerator: h100, intent: inference, os: cos, platform: dynamo, fabric: tcpxo}
  mixins: [platform-dynamo]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling, robust-controller, secure-accelerator-access]
