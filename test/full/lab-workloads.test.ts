import { expect } from "chai";
import { installNodePrograms } from "../support/install.js";
import { useLab, type Lab } from "../support/lab.js";
import { until } from "../support/loopback.js";
import { fileWith, manifestFile, shopDeployment, shopObject } from "../support/manifests.js";

/** The lines of a workload's log before its line `end`. */
async function reportOf(lab: Lab, workload: string, container = workload) {
  const log = () => lab.kubectl("logs", "-n", "shop", `deployment/${workload}`, "-c", container);
  await until(`the report of ${workload}`, async () => (await log()).endsWith("end\n"));
  return (await log()).split("\n").slice(0, -2);
}

const REPORTER = `#!/bin/bash
uname -n; cat /etc/hostname; echo; cat /etc/resolv.conf /etc/hosts
env | grep -E '^(KUBERNETES|FRONT_DOOR)_'
: >/dev/termination-log && : >/dev/shm/file && echo writable
echo end; exec sleep infinity
`;

const OBJECTS = [
  shopObject("Service", "front-door", {
    spec: {
      clusterIP: "172.30.9.9",
      selector: { name: "files" },
      ports: [{ name: "web", port: 80, targetPort: "web" }],
    },
  }),
  shopDeployment("files", {
    hostAliases: [{ ip: "10.9.9.9", hostnames: ["alias"] }],
    containers: [{ name: "files", image: "files", ports: [{ name: "web", containerPort: 8080 }] }],
  }),
];

// The same cases on both kinds of node hold the simulated ones to what real ones do.
for (const nodes of ["simulated", "real"]) {
  describe(`a team's workloads on ${nodes} nodes`, () => {
    if (nodes === "real") before(installNodePrograms);
    const binaries = [`files=${fileWith("files", REPORTER)}`];
    const lab = useLab(
      `--lab-nodes ${nodes} --lab-apply ${manifestFile(OBJECTS)} --lab-bin ${binaries.join(" --lab-bin ")}`,
    );
    const podOf = async (name: string) => (await lab.items("pods", "-n", "shop", "-l", `name=${name}`))[0];

    it("get the files, host name and variables that a kubelet gives", async () => {
      const [report, { metadata, status }] = await Promise.all([reportOf(lab, "files"), podOf("files")]);
      expect(report.slice(0, 2)).to.deep.equal([metadata.name, metadata.name]);
      expect(report).to.include.members([
        "search shop.svc.cluster.local svc.cluster.local cluster.local",
        "nameserver 172.30.0.10",
        "options ndots:5",
        `${status.podIP}\t${metadata.name}`,
        "10.9.9.9\talias",
        "KUBERNETES_SERVICE_PORT_HTTPS=443",
        "KUBERNETES_PORT_443_TCP_ADDR=172.30.0.1",
        "FRONT_DOOR_SERVICE_HOST=172.30.9.9",
        "FRONT_DOOR_PORT=tcp://172.30.9.9:80",
        "writable",
      ]);
    });
  });
}
