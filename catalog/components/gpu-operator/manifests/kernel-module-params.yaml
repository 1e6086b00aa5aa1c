# Without this option NCCL falls back to sockets on EFA. The driver's pods wait for the ConfigMap,
# so it must exist before the operator's chart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nvidia-kernel-module-params
  namespace: {{ .Release.Namespace }}
data:
  nvidia.conf: |
    NVreg_GrdmaPciTopoCheckOverride=1
