// Loaded before every test, so that none can reach the caller's cluster, hosts or cloud account.
const CALLER_SETTINGS =
  /^(KUBECONFIG|KUBE_SSH_|KUBERNETES_|AWS_|QUORUM_DRILL_(?!PROGRAMS$)|SSH_AUTH_SOCK|ARTIFACT_DIR|SHARED_DIR|OPENSHIFT_CI|CLUSTER_TYPE)|_SSH_(KEY|PRIVATE_KEY_FILE)$/;

for (const name of Object.keys(process.env)) {
  if (CALLER_SETTINGS.test(name)) delete process.env[name];
}

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  NO_PROXY: "127.0.0.1,localhost",
});

// Mocha swallows these and would report green.
process.on("unhandledRejection", (reason) => {
  console.error("Unhandled rejection:", reason);
  process.on("exit", () => (process.exitCode = 1));
});
