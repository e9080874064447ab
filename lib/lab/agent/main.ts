// The simulated kubelet, container runtime and service proxy of one lab host.
import { readFileSync } from "node:fs";
import { HOST_CONFIG, type HostConfig } from "../shared/spec.js";
import { serveControl } from "./control-port.js";
import { Kubelet } from "./kubelet.js";
import { ServiceProxy } from "./service-proxy.js";

const host = JSON.parse(readFileSync(HOST_CONFIG, "utf8")) as HostConfig;
const proxy = host.proxyIdentity && new ServiceProxy(host.proxyIdentity);
const kubelet = new Kubelet(host, ({ metadata }) => {
  // With OVN it is this pod that proxies Services.
  if (metadata.labels?.app === "ovnkube-node") proxy?.restart();
});
kubelet.start();
serveControl(kubelet);
