// The simulated kubelet, container runtime and service proxy of one lab host.
import { readFileSync } from "node:fs";
import { HOST_CONFIG, OVN_PROXY_CONTAINER, type HostConfig } from "../shared/spec.js";
import { serveControl } from "./control-port.js";
import { serveExploration } from "./explored-host.js";
import { Kubelet } from "./kubelet.js";
import { ServiceProxy } from "./service-proxy.js";

const host = JSON.parse(readFileSync(HOST_CONFIG, "utf8")) as HostConfig;
const proxy = host.proxyIdentity && new ServiceProxy(host.proxyIdentity);
if (host.explored) serveExploration(host, () => proxy?.restart());
else {
  const kubelet = new Kubelet(host, (container) => {
    if (container === OVN_PROXY_CONTAINER) proxy?.restart();
  });
  kubelet.start();
  serveControl(kubelet);
}
