{{/* It leaves room for "-shard-255" in a Service's name. */}}
{{- define "onyx.name" -}}
{{ .Release.Name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{/* Takes the root and a component: "router" or "shard-N". */}}
{{- define "onyx.selector" -}}
app.kubernetes.io/name: onyx
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* A pod's metadata, and the part of its spec that servers and routers share. */}}
{{- define "onyx.pod" -}}
{{- $values := .root.Values -}}
metadata:
  labels:
    {{- include "onyx.selector" . | nindent 4 }}
    {{- with $values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations: {{ toJson $values.podAnnotations }}
spec:
  {{- with $values.runtimeClassName }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  automountServiceAccountToken: false
  # Else a Service named onyx would fill the environment with ONYX_ variables.
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  terminationGracePeriodSeconds: 120
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: {{ toJson $values.seccompProfile }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "onyx.selector" . | nindent 10 }}
{{- end }}

{{/* What their containers share. It also takes the path that tells whether one is ready. */}}
{{- define "onyx.container" -}}
name: onyx
image: {{ quote .root.Values.image }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
startupProbe:
  httpGet: { path: /livez, port: api, scheme: HTTPS }
  periodSeconds: 5
  failureThreshold: {{ div .root.Values.startupSeconds 5 }}
livenessProbe:
  httpGet: { path: /livez, port: api, scheme: HTTPS }
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: { path: {{ .readyPath }}, port: api, scheme: HTTPS }
  periodSeconds: 5
  timeoutSeconds: 5
# Requests still come for a moment after a pod is told to stop.
lifecycle:
  preStop:
    exec: { command: [sleep, "5"] }
{{- end }}

{{- define "onyx.listening" -}}
- --host=0.0.0.0
- --tls-cert=/etc/onyx/tls/tls.crt
- --tls-key=/etc/onyx/tls/tls.key
{{- end }}

{{- define "onyx.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "onyx.name" .root }}-{{ .component }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "onyx.selector" . | nindent 6 }}
{{- end }}
