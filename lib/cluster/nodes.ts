import { ignore } from "../engine/api-operations.js";
import { defineOperation } from "../engine/operation.js";
import { at, paths } from "../objects/paths.js";
import { isReady } from "../objects/read.js";
import type { Node } from "../objects/types.js";

/**
 * `kubeadm join` refuses the name of a Ready Node, and the restore brought each victim's back as Ready. Deleting the
 * Node would lose its labels, taints and pod addresses. The kubelet corrects the status when it returns.
 */
export const markNodeLost = defineOperation<{ node: string }>({
  name: "mark-node-lost",
  describe: ({ node }) => `PATCH ${at(paths.nodes, node, "status")}, so that it is no longer Ready`,
  async apply({ kube }, { node }) {
    const found = await kube.get<Node>(at(paths.nodes, node));
    if (!found || !isReady(found)) return;
    const lost = { status: "Unknown", reason: "NodeStatusUnknown", message: "The kubelet was stopped by a drill." };
    const conditions = found.status?.conditions?.map((one) => (one.type === "Ready" ? { ...one, ...lost } : one));
    await kube.patch(at(paths.nodes, node, "status"), { status: { conditions } }).catch(ignore(404));
  },
});
