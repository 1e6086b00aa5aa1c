kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-kind-training-kubeflow}
spec:
  base: h100-kind-training
  criteria: {service: kind, accelerator: h100, intent: training, platform: kubeflow}
  mixins: [platform-kubeflow]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
