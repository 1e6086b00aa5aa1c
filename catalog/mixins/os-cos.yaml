kind: RecipeMixin
apiVersion: aicr.nvidia.com/v1alpha1
metadata: {name: os-cos}
spec:
  constraints:
    - {name: OS.release.ID, value: cos}
