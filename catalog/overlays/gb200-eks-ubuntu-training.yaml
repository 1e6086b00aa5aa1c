kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb200-eks-ubuntu-training}
spec:
  base: gb200-eks-training
  criteria: {service: eks, accelerator: gb200, intent: training, os: ubuntu, fabric: efa}
  mixins: [os-ubuntu]
  notes: [The authors of assay have not deployed this recipe on GB200 hardware.]
