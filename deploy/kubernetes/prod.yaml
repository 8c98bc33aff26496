# Give it a role with the ProxyPolicy of deploy/ecs/lake.yaml.
apiVersion: v1
kind: ServiceAccount
metadata: {name: portfolio}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: portfolio}
spec:
  replicas: 2
  selector:
    matchLabels: {app: portfolio}
  template:
    metadata:
      labels: {app: portfolio}
      annotations: {kubectl.kubernetes.io/default-container: prod, prometheus.io/scrape: 'true', prometheus.io/port: '9901'}
    spec:
      serviceAccountName: portfolio
      # 10 s for the pod to leave its Services, 20 for the sidecar's requests, 30 for the service's stop.
      terminationGracePeriodSeconds: 60
      containers:
        # Not a native sidecar, which is stopped after the service: it would hold clients'
        # connections open meanwhile, and answer them with 502.
        - name: darkfork
          image: darkfork
          args:
            - proxy
            - --config=/etc/darkfork/darkfork.yaml
            - --prod=http://127.0.0.1:8000
            - --admin=:9901
            - --firehose=$(STREAM)
          envFrom: [{configMapRef: {name: darkfork-aws}}]
          env:
            - {name: DARKFORK_REDACT_KEY, valueFrom: {secretKeyRef: {name: darkfork, key: redact-key}}}
          ports: [{name: traffic, containerPort: 8080}, {name: admin, containerPort: 9901}]
          startupProbe: {httpGet: {path: /healthz, port: 9901}, periodSeconds: 1, failureThreshold: 30}
          readinessProbe: {httpGet: {path: /readyz, port: 9901}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /healthz, port: 9901}, periodSeconds: 10, timeoutSeconds: 5}
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          resources:
            # No CPU limit, since throttling would delay production's answers.
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 1200Mi}
            # It stays under 384 MiB by default, and fits its max_held to a lower limit.
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/darkfork, readOnly: true}
            - {name: data, mountPath: /var/lib/darkfork}
        - name: prod
          image: portfolio-prod
          ports: [{name: direct, containerPort: 8000}]
          readinessProbe: {httpGet: {path: /health, port: 8000}, periodSeconds: 5} # past the sidecar, so not forked
          # It must stay until the sidecar has finished its requests.
          lifecycle: {preStop: {sleep: {seconds: 30}}}
      volumes:
        - {name: config, configMap: {name: darkfork-config}}
        # spool_size bounds it. A sizeLimit would be enforced by evicting production.
        - {name: data, emptyDir: {}}
---
# What clients call.
apiVersion: v1
kind: Service
metadata: {name: portfolio}
spec:
  selector: {app: portfolio}
  ports: [{name: http, port: 80, targetPort: 8080}] # 8000 takes darkfork out of the path
---
# What the weekly replay calls, or else the sidecar would fork its requests a second time.
apiVersion: v1
kind: Service
metadata: {name: portfolio-prod}
spec:
  selector: {app: portfolio}
  ports: [{name: http, port: 8000}]
