# A release to check against `make demo`, whose pool general has four nodes of 4 CPU.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 6
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      nodeSelector:
        karpenter.sh/nodepool: general
      containers:
        - name: api
          image: registry.example/api:2
          resources:
            requests:
              cpu: 2500m
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example/api:2
