kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-aks-ubuntu-training-kubeflow}
spec:
  base: h100-aks-ubuntu-training
  criteria: {service: aks, accelerator: h100, intent: training, os: ubuntu, platform: kubeflow, fabric: infiniband}
  mixins: [platform-kubeflow]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
