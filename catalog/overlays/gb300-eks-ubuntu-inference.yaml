kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb300-eks-ubuntu-inference}
spec:
  base: gb300-eks-inference
  criteria: {service: eks, accelerator: gb300, intent: inference, os: ubuntu, fabric: efa}
  mixins: [os-ubuntu]
  notes: [The authors of assay have not deployed this recipe on GB300 hardware.]
