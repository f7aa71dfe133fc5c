{{- $name := include "onyx.name" $ }}
{{- $shards := int .Values.shards }}
{{- with lookup "v1" "Service" .Release.Namespace $name }}
{{- $before := dig "metadata" "annotations" "onyx/shards" (toString $shards) . }}
{{- if ne $before (toString $shards) }}
{{- fail (printf "This release has %s shards, and that cannot change. Make another release, and use onyx copy." $before) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  annotations:
    onyx/shards: {{ quote $shards }}
spec:
  type: {{ .Values.service.type }}
  {{- if gt $shards 1 }}
  # An import is many requests, and they must all reach one router.
  sessionAffinity: ClientIP
  {{- end }}
  selector: {{- include "onyx.selector" (dict "root" $ "component" (ternary "router" "shard-0" (gt $shards 1))) | nindent 4 }}
  ports:
    - { name: api, port: {{ .Values.service.port }}, targetPort: api }
{{- if gt $shards 1 }}
{{- range $index := until $shards }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-shard-{{ $index }}
spec:
  selector: {{- include "onyx.selector" (dict "root" $ "component" (printf "shard-%d" $index)) | nindent 4 }}
  ports:
    - { name: api, port: 6333, targetPort: api }
{{- end }}
{{- end }}
