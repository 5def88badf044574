apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ omit .Values "objects" "refuse" | toJson | quote }}
{{- with .Values.refuse }}{{ fail . }}{{ end }}
{{- range .Values.objects }}
---
{{ toYaml . }}
{{- end }}
