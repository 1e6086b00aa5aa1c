kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb300-eks-ubuntu-training-kubeflow}
spec:
  base: gb300-eks-ubuntu-training
  criteria: {service: eks, accelerator: gb300, intent: training, os: ubuntu, platform: kubeflow, fabric: efa}
  mixins: [platform-kubeflow]
  notes: [The authors of assay have not deployed this recipe on GB300 hardware.]
