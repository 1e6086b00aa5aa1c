apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: agentgateway-crds}
spec:
  steps:
    - name: definitions
      try:
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: agentgatewayparameters.agentgateway.dev}
              (status.conditions[?type == 'Established'].status): ["True"]
        - assert:
            resource:
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: gateways.gateway.networking.k8s.io}
              (status.conditions[?type == 'Established'].status): ["True"]
