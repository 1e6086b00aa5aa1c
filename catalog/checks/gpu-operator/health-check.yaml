apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: gpu-operator}
spec:
  steps:
    - name: operands
      try:
        - assert:
            resource:
              apiVersion: nvidia.com/v1
              kind: ClusterPolicy
              metadata: {name: cluster-policy}
              status: {state: ready}
        - error:
            resource:
              apiVersion: v1
              kind: Pod
              (status.phase == 'Running' || status.phase == 'Succeeded'): false
        - error:
            resource:
              apiVersion: v1
              kind: Pod
              status:
                (!(containerStatuses[?state.waiting.reason == 'CrashLoopBackOff'])): false
