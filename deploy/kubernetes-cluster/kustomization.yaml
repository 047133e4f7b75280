# The same workloads, on a Redis Cluster that you run. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]

configMapGenerator:
  - name: streamrec-settings
    behavior: merge
    literals:
      # Any node will do. A name that leads to all of them lets a pod start while one is down.
      - STREAMREC_REDIS_URL=rediss://redis-cluster.example:6379
      # One for each primary. It is fixed when the store is made.
      - STREAMREC_SHARDS=3
