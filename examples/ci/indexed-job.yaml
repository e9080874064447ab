# One hunt on four pods, each with its own lab. When the Job has ended, apply merge-job.yaml.
#
# A pod with "hostUsers: false" cannot mount NFS, and most ReadWriteMany volumes are NFS. If yours is, delete the
# hostUsers line, and replace the container's securityContext with "privileged: true".
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: quorum-drill-results
spec:
  # See above: with hostUsers: false, its file system must support ID-mapped mounts.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: quorum-drill-hunt
spec:
  completionMode: Indexed
  completions: 4 # the same number as SHARDS
  parallelism: 4
  # A shard that finds a failure exits 1. Running it again would hide the flake, and it must not end the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      hostUsers: false
      # The image's user must be able to write to the volume.
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
      containers:
        - name: drill
          # Built from the repository's Containerfile.
          image: registry.example.com/your-own-build/quorum-drill:replace-me
          env:
            - name: SHARDS
              value: "4"
          command: [sh, -c]
          # The Job counts from 0, and --shard from 1. exec, because a shell does not pass SIGTERM on.
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              exec quorum-drill run --target lab --kill poweroff,ec2-stop --repeat 10 \
                --shard "$shard/$SHARDS" --artifacts "/results/shard-$shard"
          # The lab makes namespaces and mounts its own /proc.
          securityContext:
            procMount: Unmasked
            seccompProfile:
              type: Unconfined
            appArmorProfile:
              type: Unconfined
          resources:
            requests:
              cpu: "2"
              memory: 3Gi
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: quorum-drill-results
