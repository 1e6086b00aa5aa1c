kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb300-eks-ubuntu-training}
spec:
  base: gb300-eks-training
  criteria: {service: eks, accelerator: gb300, intent: training, os: ubuntu, fabric: efa}
  mixins: [os-ubuntu]
  notes: [The authors of assay have not deployed this recipe on GB300 hardware.]
