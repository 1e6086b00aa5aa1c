# No tuning exists for these nodes yet. Completing this still lifts the runtime-required taint.
{{- $own := index .Values "nodewright-customizations" | default dict }}
apiVersion: skyhook.nvidia.com/v1alpha1
kind: Skyhook
metadata:
  name: no-op
spec:
  runtimeRequired: true
  {{- with $own.nodeSelector }}
  nodeSelectors:
    matchLabels: {{ toJson . }}
  {{- end }}
  {{- with $own.tolerations }}
  additionalTolerations: {{ toJson . }}
  {{- end }}
  {{- with $own.workloadSelector }}
  podNonInterruptLabels:
    matchLabels: {{ toJson . }}
  {{- end }}
  packages:
    no-op:
      image: ghcr.io/nvidia/skyhook-packages/shellscript
      version: 1.1.1
      configMap:
        apply.sh: |
          #!/bin/sh
          exit 0
