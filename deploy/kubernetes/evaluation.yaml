apiVersion: batch/v1
kind: CronJob
metadata:
  name: streamrec-evaluation
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 3300
      template:
        metadata:
          labels: {app.kubernetes.io/component: evaluation}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: streamrec
              image: streamrec
              args: [evaluate, --publish]
              envFrom:
                - configMapRef: {name: streamrec-settings}
                - secretRef: {name: streamrec-passwords}
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {memory: 8Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: ca, mountPath: /etc/streamrec, readOnly: true}
          volumes:
            - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
            - {name: ca, configMap: {name: streamrec-ca, optional: true}}
