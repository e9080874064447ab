import { Kube } from "../../lib/access/kube.js";
import { loadKubeTarget } from "../../lib/access/kubeconfig.js";
import type { Cluster } from "../../lib/engine/cluster.js";
import { Journal } from "../../lib/engine/journal.js";
import { DEADLINES } from "../../lib/config/deadlines.js";
import { at, paths } from "../../lib/objects/paths.js";
import { type ApiServer, base64, startApiServer, writeKubeconfig } from "./api-server.js";
import { suiteFolder, until } from "./loopback.js";

/** An API server with no controllers and no hosts, for the `describe` block that calls this. */
export function useBareCluster() {
  let api: ApiServer;
  const bare = {
    kube: undefined as Kube,
    env: { KUBECONFIG: "" },
    inFolder: suiteFolder(),
    /** With a new journal, which is kept in no file. */
    cluster: (data: object = {}): Cluster => ({
      kube: bare.kube,
      env: bare.env,
      deadlines: DEADLINES.lab,
      signal: new AbortController().signal,
      report: () => undefined,
      journal: new Journal({ runId: "test", facts: {}, plan: {}, copies: [], entries: [], ...data }),
    }),
  };
  before(async () => {
    api = await startApiServer(bare.inFolder());
    const cluster = { server: api.url, "certificate-authority-data": base64(api.serving.cert) };
    bare.env.KUBECONFIG = writeKubeconfig(bare.inFolder("kubeconfig"), cluster, { token: api.adminToken });
    bare.kube = new Kube(await loadKubeTarget(bare.env), { requestTimeoutMs: 60_000, retryForMs: 60_000 });
    await bare.kube.text("/readyz");
    await until("the default namespace", async () => Boolean(await bare.kube.get(at(paths.namespaces, "default"))));
  });
  after(async () => {
    bare.kube?.close();
    await api?.stop();
  });
  return bare;
}
