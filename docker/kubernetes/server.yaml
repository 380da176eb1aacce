apiVersion: v1
kind: Service
metadata:
  name: allocwatch-server
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: allocwatch-server}
  ports:
    - {name: grpc, port: 7443}
    - {name: web, port: 7444}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: allocwatch-server
spec:
  serviceName: allocwatch-server
  # The store is one SQLite file, which has one writer.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: allocwatch-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: allocwatch-server}
    spec:
      automountServiceAccountToken: false
      # Their variables would be named ALLOCWATCH_..., like the settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: allocwatch-server
          env:
            - {name: ALLOCWATCH_WEB, value: "0.0.0.0:7444"}
            - {name: ALLOCWATCH_TLS_NAME, value: "allocwatch-server,allocwatch-server.allocwatch.svc"}
          ports:
            - {name: grpc, containerPort: 7443}
            - {name: web, containerPort: 7444}
          # The kubelet's gRPC probe speaks no TLS.
          readinessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/allocwatch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    # The storage class must give a block device or a local disk: the server refuses NFS.
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
