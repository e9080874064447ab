apiVersion: example.com/v1
kind: Database
metadata: { namespace: shop, name: db }
spec: { size: 1, reports: false }
