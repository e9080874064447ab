apiVersion: v1
kind: ServiceAccount
metadata: { namespace: shop, name: operator }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { namespace: shop, name: operator }
rules:
  - { apiGroups: [example.com], resources: [databases], verbs: [get, list, watch] }
  - { apiGroups: [example.com], resources: [databases/status], verbs: [patch] }
  - {
      apiGroups: [""],
      resources: [secrets, persistentvolumeclaims, services],
      verbs: [get, list, watch, create, delete],
    }
  - { apiGroups: [apps], resources: [statefulsets], verbs: [get, create, patch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { namespace: shop, name: operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator }
subjects: [{ kind: ServiceAccount, namespace: shop, name: operator }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: shop, name: operator }
spec:
  selector: { matchLabels: { app: operator } }
  template:
    metadata: { labels: { app: operator } }
    spec:
      serviceAccountName: operator
      containers:
        - name: manager
          image: example.com/database-operator
          command: [/operator.mjs]
