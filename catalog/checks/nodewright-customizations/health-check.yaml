apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: nodewright-customizations}
spec:
  steps:
    - name: tuning
      try:
        - assert:
            resource:
              apiVersion: skyhook.nvidia.com/v1alpha1
              kind: Skyhook
              status: {status: complete}
