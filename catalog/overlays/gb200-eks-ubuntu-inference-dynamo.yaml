kind: RecipeMetadata
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: gb200-eks-ubuntu-inference-dynamo}
spec:
  base: gb200-eks-ubuntu-inference
  criteria: {service: eks, accelerator: gb200, intent: inference, os: ubuntu, platform: dynamo, fabric: efa}
  mixins: [platform-dynamo, nats-on-ebs]
  notes: [The authors of assay have not deployed this recipe on GB200 hardware.]
  validation:
    conformance:
      checks: [gang-scheduling, robust-controller, secure-accelerator-access]
