kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: h100-aks-ubuntu-training}
spec:
  base: h100-aks-training
  criteria: {service: aks, accelerator: h100, intent: training, os: ubuntu, fabric: infiniband}
  mixins: [os-ubuntu]
  notes: [The authors of assay have not deployed this recipe on H100 hardware.]
