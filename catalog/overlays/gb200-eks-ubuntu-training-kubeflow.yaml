kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb200-eks-ubuntu-training-kubeflow}
spec:
  base: gb200-eks-ubuntu-training
  criteria: {service: eks, accelerator: gb200, intent: training, os: ubuntu, platform: kubeflow, fabric: efa}
  mixins: [platform-kubeflow]
  notes: [The authors of assay have not deployed this recipe on GB200 hardware.]
