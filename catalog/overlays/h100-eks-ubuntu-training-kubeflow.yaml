kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-eks-ubuntu-training-kubeflow}
spec:
  base: h100-eks-ubuntu-training
  criteria: {service: eks, accelerator: h100, intent: training, os: ubuntu, platform: kubeflow, fabric: efa}
  mixins: [platform-kubeflow]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
