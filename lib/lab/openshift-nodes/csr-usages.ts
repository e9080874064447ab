import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import type { Csr } from "../../objects/types.js";
import { GATEWAY, type Manifest } from "../shared/spec.js";
import type { Pki } from "../supervisor/pki.js";

const PORT = 8443;
const USAGE = "key encipherment";

/**
 * Up to OpenShift 4.12 a kubelet asked for this usage, and the approvers of that time refuse a CSR without it. The
 * lab's newer kubelet leaves it out, so an admission webhook puts it back.
 */
export async function serveOldCsrUsages(pki: Pki): Promise<void> {
  createServer(await pki.kube.issue("csr-usages", { names: [GATEWAY] }), (request, response) => {
    json(request)
      .then((body) => {
        const { uid, object } = (body as { request: { uid: string; object: Csr } }).request;
        const patch = object.spec?.usages?.includes(USAGE) ? [] : [{ op: "add", path: "/spec/usages/1", value: USAGE }];
        const answer = { uid, allowed: true, patchType: "JSONPatch", patch: btoa(JSON.stringify(patch)) };
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: answer }));
      })
      .catch(() => response.writeHead(400).end());
  }).listen(PORT, GATEWAY);
}

export const oldCsrUsagesWebhook = (pki: Pki): Manifest => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "MutatingWebhookConfiguration",
  metadata: { name: "old-kubelet-usages" },
  webhooks: [
    {
      name: "usages.lab.invalid",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: `https://${GATEWAY}:${PORT}/`, caBundle: btoa(pki.kube.pair.cert) },
      rules: [
        {
          apiGroups: ["certificates.k8s.io"],
          apiVersions: ["v1"],
          resources: ["certificatesigningrequests"],
          operations: ["CREATE"],
        },
      ],
    },
  ],
});
