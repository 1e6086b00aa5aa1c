kind: RecipeMixin
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: nats-on-ebs}
spec:
  # EKS has no default storage class.
  componentRefs:
    - name: dynamo-platform
      overrides:
        nats: {config: {jetstream: {fileStore: {pvc: {storageClassName: gp2}}}}}
