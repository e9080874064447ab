import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { CLIENT_SIGNER, SERVING_SIGNER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import type { Csr } from "../../objects/types.js";
import { sleep } from "../../support/wait.js";
import type { Api } from "../shared/api.js";
import { log } from "../shared/control-loop.js";
import type { HostConfig } from "../shared/spec.js";

const PKI = "/var/lib/kubelet/pki";
const API_AWAY_MS = 150;
const POLL_MS = 50;
const SLOW_POLL_MS = 500;

/**
 * The kubelet's TLS bootstrap: returns its certificate and key as one PEM text, from disk or through a CSR.
 * Like a kubelet it waits for as long as it runs; whoever wants the Node has the deadline.
 */
export async function obtainCertificate(
  api: Api,
  host: HostConfig,
  purpose: "client" | "server",
  signal: AbortSignal,
): Promise<string | undefined> {
  const file = `${PKI}/kubelet-${purpose}-current.pem`;
  if (existsSync(file)) return readFileSync(file, "utf8");

  const { key, request } = host.certificateRequests[purpose];
  const body = {
    metadata: { generateName: "csr-" },
    spec: {
      request,
      signerName: purpose === "server" ? SERVING_SIGNER : CLIENT_SIGNER,
      usages: ["digital signature", "key encipherment", `${purpose} auth`],
    },
  };
  let name: string | undefined;
  for (let polls = 0; !signal.aborted; polls++) {
    try {
      const csr =
        name === undefined ? await api.create<Csr>(paths.csrs, body) : await api.get<Csr>(at(paths.csrs, name));
      if (name === undefined) log(`requested a ${purpose} certificate: ${csr?.metadata.name}`);
      name = csr?.metadata.name; // a restore can remove the CSR, and then it is sent again
      if (csr?.status?.certificate) {
        const pem = Buffer.from(csr.status.certificate, "base64").toString() + key;
        mkdirSync(PKI, { recursive: true });
        writeFileSync(file, pem, { mode: 0o600 });
        return pem;
      }
    } catch {
      // The API is not up yet.
    }
    await sleep(name === undefined ? API_AWAY_MS : polls < 300 ? POLL_MS : SLOW_POLL_MS);
  }
  return undefined;
}
