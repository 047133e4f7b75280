# Workers, the API and the evaluation, on a Kafka and a Redis that you run. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, api.yaml, evaluation.yaml]

labels:
  - pairs: {app.kubernetes.io/name: streamrec}
    includeSelectors: true

images:
  - name: streamrec
    newName: registry.example/streamrec
    newTag: 0.1.0

configMapGenerator:
  - name: streamrec-settings
    literals:
      - STREAMREC_KAFKA=kafka.example:9093
      - STREAMREC_KAFKA_SECURITY=SASL_SSL
      - STREAMREC_KAFKA_SASL_MECHANISM=PLAIN
      - STREAMREC_KAFKA_USERNAME=streamrec
      - STREAMREC_REDIS_URL=rediss://redis.example:6379
      # Remove these two if a public authority signed the servers' certificates.
      - STREAMREC_KAFKA_CA_FILE=/etc/streamrec/ca.crt
      - STREAMREC_REDIS_CA_FILE=/etc/streamrec/ca.crt

patches:
  - path: pod.yaml
    target: {kind: Deployment}
