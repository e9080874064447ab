import { REMEDIATION } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isMasterNode, isWorkerNode, nameOf } from "../../objects/read.js";
import type { Node, Pod } from "../../objects/types.js";
import { messageOf } from "../../support/errors.js";
import type { Api } from "../shared/api.js";
import { callJson, serveJson } from "../shared/json-http.js";
import { zap } from "../shared/zap.js";
import { ANSWERS, type Answer } from "./decision.js";

/** Longer than a peer's own API call, so that one without an API still answers. */
const REQUEST_TIMEOUT_MS = 4000;

const log = zap("api-check");

/** The other agents, as last read from the API. */
export class Peers {
  isMaster = false;
  workers: string[] = [];
  masters: string[] = [];
  readonly podsPath: string;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly nodeName: string,
  ) {
    this.podsPath = `${paths.pods(namespace)}?labelSelector=${encodeURIComponent(REMEDIATION.agentSelector)}`;
  }

  async update(): Promise<void> {
    const [nodes, pods] = await Promise.all([this.api.list<Node>(paths.nodes), this.api.list<Pod>(this.podsPath)]);
    const others = nodes.filter((node) => nameOf(node) !== this.nodeName);
    const addressesOn = (hosts: Node[]): string[] =>
      pods.flatMap(
        ({ spec, status }) => (hosts.some((node) => nameOf(node) === spec?.nodeName) && status?.podIP) || [],
      );
    this.isMaster = nodes.some((node) => nameOf(node) === this.nodeName && isMasterNode(node));
    this.workers = addressesOn(others.filter(isWorkerNode));
    this.masters = addressesOn(others.filter(isMasterNode));
  }

  ask(addresses: string[]): Promise<Answer[]> {
    return Promise.all(
      addresses.map(async (IP) => {
        try {
          const question = { node: this.nodeName };
          const status = await callJson<Answer>(
            { host: IP, port: REMEDIATION.peerPort },
            "health",
            question,
            REQUEST_TIMEOUT_MS,
          );
          log.info("got response from peer", { IP, status });
          return status;
        } catch (error) {
          log.error("failed to read health response from peer", { IP, error: messageOf(error) });
          return undefined;
        }
      }),
    );
  }

  serve(): void {
    const health = async ({ node }: { node: string }): Promise<Answer> => {
      try {
        if (!(await this.api.get(at(paths.remediations(this.namespace), node)))) return ANSWERS.healthy;
        zap("peerhealth.server").info("found matching SNR, node is unhealthy", { node });
        return ANSWERS.unhealthy;
      } catch {
        return ANSWERS.apiError;
      }
    };
    serveJson(REMEDIATION.peerPort, { health });
  }
}
