apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: prometheus-operator-crds}
spec:
  steps:
    - name: definitions
      try:
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: prometheuses.monitoring.coreos.com}
              (status.conditions[?type == 'Established'].status): ["True"]
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: servicemonitors.monitoring.coreos.com}
              (status.conditions[?type == 'Established'].status): ["True"]
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: podmonitors.monitoring.coreos.com}
              (status.conditions[?type == 'Established'].status): ["True"]
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: prometheusrules.monitoring.coreos.com}
              (status.conditions[?type == 'Established'].status): ["True"]
