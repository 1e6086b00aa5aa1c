apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: nodewright-operator}
spec:
  steps:
    - name: definition
      try:
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: skyhooks.skyhook.nvidia.com}
              (status.conditions[?type == 'Established'].status): ["True"]
