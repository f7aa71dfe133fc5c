{{- if eq (empty .Values.masterKey.secret) (empty .Values.masterKey.command) }}
{{- fail "Give one of masterKey.secret and masterKey.command." }}
{{- end }}
{{- $values := .Values }}
{{- range $index := until (int $values.shards) }}
{{- $shard := dict "root" $ "component" (printf "shard-%d" $index) "readyPath" "/readyz" }}
---
# The servers are alike and keep nothing that must last, so they need no names of their own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "onyx.name" $ }}-{{ $shard.component }}
  labels: {{- include "onyx.selector" $shard | nindent 4 }}
spec:
  replicas: {{ $values.servers }}
  # A new server has loaded its trees before an old one goes.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  progressDeadlineSeconds: 14400
  selector:
    matchLabels: {{- include "onyx.selector" $shard | nindent 6 }}
  template:
    {{- include "onyx.pod" $shard | nindent 4 }}
      containers:
        - {{ include "onyx.container" $shard | indent 10 | trim }}
          args:
            - serve
            - {{ printf "%s/%s" (trimSuffix "/" $values.bucket.location) $shard.component | quote }}
            {{- include "onyx.listening" $ | nindent 12 }}
            - --preload
            - --cache-dir=/trees
            {{- if $values.masterKey.command }}
            - {{ printf "--key-command=%s" $values.masterKey.command | quote }}
            {{- else }}
            - --key-file=/etc/onyx/key/onyx.key
            {{- end }}
            {{- range $values.etcd.endpoints }}
            - {{ printf "--etcd=%s" . | quote }}
            {{- end }}
            - {{ printf "--etcd-prefix=%s" $values.etcd.prefix | quote }}
            - --etcd-ca=/etc/onyx/etcd/ca.crt
            - --etcd-cert=/etc/onyx/etcd/tls.crt
            - --etcd-key=/etc/onyx/etcd/tls.key
            - --advertise=$(POD_IP)
            - --peer-port=6335
            {{- with $values.args }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: api, containerPort: 6333 }
            - { name: peers, containerPort: 6335 }
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            {{- with $values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          envFrom:
            - secretRef: { name: {{ quote $values.apiKey.secret }} }
            {{- with $values.bucket.secret }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - { name: trees, mountPath: /trees }
            - { name: tls, mountPath: /etc/onyx/tls, readOnly: true }
            - { name: etcd, mountPath: /etc/onyx/etcd, readOnly: true }
            {{- if $values.masterKey.secret }}
            - { name: key, mountPath: /etc/onyx/key, readOnly: true }
            {{- end }}
        {{- with $values.sidecars }}{{ toYaml . | nindent 8 }}{{ end }}
      volumes:
        - name: trees
          {{- if $values.trees.storageClass }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote $values.trees.storageClass }}
                resources: { requests: { storage: {{ quote $values.trees.size }} } }
          {{- else }}
          emptyDir: { sizeLimit: {{ quote $values.trees.size }} }
          {{- end }}
        - name: tls
          secret: { secretName: {{ quote $values.tls.secret }} }
        - name: etcd
          secret: { secretName: {{ quote $values.etcd.secret }} }
        {{- with $values.masterKey.secret }}
        - name: key
          secret: { secretName: {{ quote . }} }
        {{- end }}
---
{{ include "onyx.budget" $shard }}
{{- end }}
