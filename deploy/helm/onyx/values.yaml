# docs/cluster.md explains the set-up. The chart makes no Secret: each `secret` here is the name of one of yours.

# Built from the repository's Dockerfile. For attestation, name it by its digest.
image: ""
imagePullSecrets: []

# Servers of each shard. They elect one writer, and the rest are replicas.
servers: 3
# With more than one, routers stand in front. It cannot change: make another release, and use onyx copy.
shards: 1

bucket:
  # s3://bucket/prefix. Each shard's vault goes under it.
  location: ""
  # With AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL for any store but Amazon's.
  secret: ""

# The anchor. It must run where the host cannot rewind it, so not in the etcd of the host's own Kubernetes.
etcd:
  endpoints: []
  prefix: onyx/
  # With ca.crt, tls.crt and tls.key.
  secret: ""

# One of the two. Whoever runs Kubernetes can read a Secret, so in a confidential VM use a command.
masterKey:
  # With onyx.key.
  secret: ""
  # Such as: node /opt/onyx/keys/confidential-containers.js
  command: ""

apiKey:
  # With ONYX_API_KEY, and perhaps ONYX_READ_ONLY_API_KEY.
  secret: ""

tls:
  # With tls.crt, tls.key and ca.crt. The certificate must name the Service, and each shard's as NAME-shard-N.
  secret: ""

# The trees are a cache that goes with its pod. `onyx plan` gives their size; a rebuild needs room for two sets.
trees:
  size: 100Gi
  # A class of local SSDs. If empty, the trees are in an emptyDir on the node's own disk.
  storageClass: ""

# Onyx takes its default memory budgets from the limit.
resources:
  requests: { cpu: "2", memory: 8Gi }
  limits: { memory: 8Gi }

# How long a new server may take to listen. It is ready only once it has loaded, however long that takes.
startupSeconds: 300

router:
  count: 2
  resources:
    requests: { cpu: "1", memory: 2Gi }
    limits: { memory: 2Gi }
  args: []

service:
  type: ClusterIP
  port: 6333

# More flags for onyx serve. With shards, those about new collections go in router.args.
args: []
# For the servers, such as the variables of a key recipe, and a sidecar that releases the key.
env: []
sidecars: []

# For all pods. Routers see records in the clear, so they need a confidential runtime too.
runtimeClassName: ""
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
# The usual profile forbids io_uring, and Onyx then uses threads. A Localhost profile can allow it.
seccompProfile:
  type: RuntimeDefault
