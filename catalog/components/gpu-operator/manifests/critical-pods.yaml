# GKE admits pods of these priorities only to a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: {{ .Release.Namespace }}
spec:
  hard: {pods: "100000"}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-node-critical, system-cluster-critical]
