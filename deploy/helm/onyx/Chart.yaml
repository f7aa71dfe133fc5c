apiVersion: v2
name: onyx
description: A vector database whose disk traffic tells the host nothing, with a writer, replicas and optional shards
type: application
version: 1.1.0
appVersion: "1.1.0"
kubeVersion: ">=1.27.0-0"
