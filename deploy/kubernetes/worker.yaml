apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamrec-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      containers:
        - name: streamrec
          image: streamrec
          args: [worker, --host, 0.0.0.0, --port, "9100"]
          ports:
            - {name: metrics, containerPort: 9100}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health, port: metrics}
            timeoutSeconds: 5
          # Three minutes, so that a worker sits out a restart of Redis or Kafka.
          livenessProbe:
            httpGet: {path: /health, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 18
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamrec-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
