# One daemon with its state on a volume. Before applying, push the image and name it below, and create the secret:
#   kubectl create secret generic aucmon --from-literal=DATABASE_URL=postgresql://...
# For a standby, give `state` a PostgreSQL URL and set replicas to 2. Have Prometheus scrape each pod, not the
# service's name, since a standby exports no figures.
apiVersion: v1
kind: ConfigMap
metadata:
  name: aucmon
data:
  aucmon.yaml: |
    models:
      fraud:
        source:
          url: ${DATABASE_URL}
          table: predictions
---
apiVersion: v1
kind: Service
metadata:
  name: aucmon
  labels:
    app.kubernetes.io/name: aucmon
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: aucmon
  ports:
    - name: http
      port: 23917
      targetPort: http
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: aucmon
spec:
  serviceName: aucmon
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: aucmon
  template:
    metadata:
      labels:
        app.kubernetes.io/name: aucmon
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise every mount would make the private state file readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: aucmon
          image: aucmon:0.1.0
          envFrom:
            - secretRef:
                name: aucmon
          ports:
            - name: http
              containerPort: 23917
          # Neither path depends on a source or waits for a first load. With TLS, add `scheme: HTTPS` to each.
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/aucmon, readOnly: true}
            - {name: state, mountPath: /var/lib/aucmon}
      volumes:
        - name: config
          configMap:
            name: aucmon
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
