kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-gke-cos-inference}
spec:
  base: gke
  criteria: {service: gke, accelerator: h100, intent: inference, os: cos, fabric: tcpxo}
  mixins: [os-cos, inference-gateway]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
  validation:
    conformance:
      checks: [inference-gateway]
