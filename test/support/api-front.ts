import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Authority } from "../../lib/lab/supervisor/pki.js";
import { newFolder } from "./cli.js";
import { HttpFront } from "./http-front.js";
import type { Lab } from "./lab.js";

/** A front for a lab's API that can answer in its place, and a kubeconfig that leads through it. */
export async function frontFor(lab: Lab) {
  const config = JSON.parse(readFileSync(lab.env.KUBECONFIG!, "utf8"));
  const [{ cluster }, { user }] = [config.clusters[0], config.users[0]];
  const decode = (data: string) => Buffer.from(data, "base64");
  const authority = await Authority.create("front-ca");
  const front = await HttpFront.start({
    upstream: cluster.server,
    tls: await authority.issue("front", { names: ["127.0.0.1"] }),
    upstreamTls: {
      ca: decode(cluster["certificate-authority-data"]),
      cert: decode(user["client-certificate-data"]),
      key: decode(user["client-key-data"]),
    },
  });
  Object.assign(cluster, { server: front.url, "certificate-authority-data": btoa(authority.pair.cert) });
  const KUBECONFIG = join(newFolder(), "config");
  writeFileSync(KUBECONFIG, JSON.stringify(config));
  return { front, env: { ...lab.env, KUBECONFIG } };
}
