{{- if .Values.admit.enabled }}
{{- $name := printf "%s-admit" .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Namespace }}-{{ $name }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Namespace }}-{{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Namespace }}-{{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
spec:
  schedule: {{ quote .Values.admit.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: {{ $name }}
          enableServiceLinks: false
          imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
          nodeSelector: {{ toJson .Values.gate.nodeSelector }}
          tolerations: {{ toJson .Values.gate.tolerations }}
          securityContext: {runAsNonRoot: true, runAsUser: 65532}
          containers:
            - name: admit
              image: {{ include "assay.image" . }}
              # A node that is held is no failure of the job.
              command: [sh, -c, 'assay admit --max-age "$MAX_AGE"; case $? in 0|1|3) ;; *) exit 2; esac']
              env:
                {{- include "assay.client" (list . "reader") | nindent 16 }}
                - {name: MAX_AGE, value: {{ quote .Values.admit.maxAge }}}
                - {name: NVIDIA_VISIBLE_DEVICES, value: void}
{{- end }}
