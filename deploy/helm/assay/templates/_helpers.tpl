{{- define "assay.image" -}}
{{ required "set image to an image built from the Containerfile" .Values.image | quote }}
{{- end }}

{{- define "assay.tokens" -}}
{{ .Values.tokenSecret | default (printf "%s-tokens" .Release.Name) }}
{{- end }}

{{/* The environment of a client of the gate. Takes the context and a role. */}}
{{- define "assay.client" -}}
{{- $root := index . 0 -}}
- name: ASSAY_ENDPOINT
  value: http://{{ $root.Release.Name }}-gate.{{ $root.Release.Namespace }}.svc:8080
- name: ASSAY_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ include "assay.tokens" $root }}, key: {{ index . 1 }}}
{{- end }}
