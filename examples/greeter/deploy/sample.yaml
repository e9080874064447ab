apiVersion: example.com/v1
kind: Greeting
metadata: { namespace: greeter, name: early }
spec: { name: world }
