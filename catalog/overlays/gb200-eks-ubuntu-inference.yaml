kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb200-eks-ubuntu-inference}
spec:
  base: gb200-eks-inference
  criteria: {service: eks, accelerator: gb200, intent: inference, os: ubuntu, fabric: efa}
  mixins: [os-ubuntu]
  notes: [The authors of assay have not deployed this recipe on GB200 hardware.]
