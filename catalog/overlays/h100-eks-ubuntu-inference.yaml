kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-eks-ubuntu-inference}
spec:
  base: h100-eks-inference
  criteria: {service: eks, accelerator: h100, intent: inference, os: ubuntu, fabric: efa}
  mixins: [os-ubuntu]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
