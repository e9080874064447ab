import { X509Certificate } from "node:crypto";
import pMap from "p-map";
import { conditionOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import type { Gatherer } from "../snapshot/gather.js";
import { fileName } from "../snapshot/gather-paths.js";
import { KUBELET_CERTIFICATES_FOLDER } from "../snapshot/layout.js";
import { asRoot } from "../support/shell.js";
import { runOn, type Access } from "./cluster.js";
import { sshHostOf } from "./hosts.js";

/** The file holds the private key too, which never leaves the host. A kubelet that does not rotate has no such file. */
const READ_CERTIFICATE = `file=/var/lib/kubelet/pki/kubelet-client-current.pem
[ ! -e $file ] || sed -n '/^-----BEGIN CERTIFICATE-----/,/^-----END CERTIFICATE-----/p' $file`;

/** A host that is off costs a timeout, so they are asked at once, and only so many. */
const MOST_HOSTS = 20;
const HOSTS_AT_ONCE = 5;

/** When the client certificate of each silent kubelet expires. The API shows nothing of a kubelet that cannot log in. */
export async function gatherKubeletCertificates(access: Access, nodes: Node[], gatherer: Gatherer): Promise<void> {
  const silent = nodes.filter((node) => conditionOf(node, "Ready")?.status === "Unknown").slice(0, MOST_HOSTS);
  await pMap(
    silent.map(sshHostOf),
    (host) =>
      gatherer.attempt(`the expiry of the kubelet's certificate on ${host.name}`, async () => {
        const pem = await runOn(access, host, asRoot(READ_CERTIFICATE));
        if (pem.trim() === "") return;
        const record = { node: host.name, notAfter: new Date(new X509Certificate(pem).validTo) };
        await gatherer.write(
          `${KUBELET_CERTIFICATES_FOLDER}/${fileName(host.name)}.json`,
          `${JSON.stringify(record)}\n`,
        );
      }),
    { concurrency: HOSTS_AT_ONCE },
  );
}
