{{- if gt (int .Values.shards) 1 }}
{{- /* A router stays in its Service while a shard is down, so that clients get a 503 that says which. */}}
{{- $router := dict "root" $ "component" "router" "readyPath" "/healthz" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "onyx.name" $ }}-router
  labels: {{- include "onyx.selector" $router | nindent 4 }}
spec:
  replicas: {{ .Values.router.count }}
  selector:
    matchLabels: {{- include "onyx.selector" $router | nindent 6 }}
  template:
    {{- include "onyx.pod" $router | nindent 4 }}
      containers:
        - {{ include "onyx.container" $router | indent 10 | trim }}
          args:
            - route
            {{- include "onyx.listening" $ | nindent 12 }}
            {{- range $index := until (int .Values.shards) }}
            - --shard=https://{{ include "onyx.name" $ }}-shard-{{ $index }}:6333
            {{- end }}
            {{- with .Values.router.args }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: api, containerPort: 6333 }
          env:
            - { name: NODE_EXTRA_CA_CERTS, value: /etc/onyx/tls/ca.crt }
          envFrom:
            - secretRef: { name: {{ quote .Values.apiKey.secret }} }
          resources: {{ toJson .Values.router.resources }}
          volumeMounts:
            - { name: tls, mountPath: /etc/onyx/tls, readOnly: true }
      volumes:
        - name: tls
          secret: { secretName: {{ quote .Values.tls.secret }} }
---
{{ include "onyx.budget" $router }}
{{- end }}
