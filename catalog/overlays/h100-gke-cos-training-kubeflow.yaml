kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-gke-cos-training-kubeflow}
spec:
  base: h100-gke-cos-training
  criteria: {service: gke, accelerator: h100, intent: training, os: cos, platform: kubeflow, fabric: tcpxo}
  mixins: [platform-kubeflow]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
