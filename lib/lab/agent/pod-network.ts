import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { withDeadline } from "../../support/wait.js";
import { ip, macOf } from "../shared/ip.js";
import { DNS_ADDRESS } from "../shared/spec.js";

const START_MS = 20_000;
/** Each slot has four of the /16's 256 blocks, as the hosts themselves do. */
const BLOCKS_PER_SLOT = 4;
export const POD_SLOTS = 28;

/** A pod's own network and host name, held open by an idle process so that its routes outlive its containers. */
export class PodNetwork {
  private constructor(
    private readonly holder: ChildProcess,
    readonly address: string,
    readonly slot: number,
  ) {}

  static async create(hostAddress: string, slot: number, hostname: string): Promise<PodNetwork> {
    const address = hostAddress.replace(/\d+(?=\.\d+$)/, (block) =>
      String(Number(block) + BLOCKS_PER_SLOT * (slot + 1)),
    );
    // On a machine with no `hostname` program, the pod keeps its host's name.
    const hold = ["sh", "-c", 'hostname "$0" 2>/dev/null; echo && exec sleep infinity', hostname];
    const holder = spawn("unshare", ["--user", "--map-root-user", "--net", "--uts", ...hold], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const network = new PodNetwork(holder, address, slot);
    try {
      await withDeadline({ what: "a pod's namespace", timeoutMs: START_MS }, () => once(holder.stdout, "data"));
      const link = `veth${holder.pid}`;
      await ip([
        `link add ${link} type veth peer name eth0 address ${macOf(address)} netns ${holder.pid}`,
        `link set ${link} master br0 up`,
      ]);
      const inside = [
        "link set lo up",
        `address add ${address}/16 dev eth0`,
        "link set eth0 up",
        `route add default via ${hostAddress}`,
        // A lookup then fails at once, and does not wait for an answer.
        `route add unreachable ${DNS_ADDRESS}`,
      ];
      await ip(inside, network.enter);
      return network;
    } catch (error) {
      network.close();
      throw error;
    }
  }

  /** Runs the command that follows it in the namespace. */
  get enter(): string[] {
    const namespaces = ["--user", "--net", "--uts"];
    return ["/usr/bin/nsenter", "--target", String(this.holder.pid), ...namespaces, "--preserve-credentials"];
  }

  close(): void {
    this.holder.kill("SIGKILL");
  }
}
