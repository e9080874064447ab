import { expect } from "chai";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { imageArchive } from "../../lib/lab/real/image-archive.js";
import { packagePath } from "../../lib/support/package-root.js";
import { installNodePrograms } from "../support/install.js";
import { useLab, type Lab } from "../support/lab.js";
import { until } from "../support/loopback.js";
import { fileWith, folderWith, manifestFile, shopDeployment, shopObject } from "../support/manifests.js";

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

/** A Node program with a package of its own, and a file that it reads from where it starts. */
const PROJECT = folderWith({
  "dist/main.js": `console.log([require("word"), require("fs").readFileSync("data.txt"), process.argv[2], "end"].join("\\n"));
    require("http").createServer((_, reply) => reply.end("served")).listen(8080);`,
  "node_modules/word/index.js": 'module.exports = "from a package";',
  "data.txt": "from a file",
});

/** Its import resolves through a node_modules above it. */
const SCRIPT = join(
  folderWith({
    "src/client.mjs": `#!/usr/bin/env node
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
const config = new KubeConfig();
config.loadFromCluster();
const { items } = await config.makeApiClient(CoreV1Api).listNamespacedService({ namespace: "shop" });
console.log(items[0].metadata.name + "\\nend");
setInterval(() => {}, 60_000);
`,
  }),
  "src/client.mjs",
);
symlinkSync(packagePath("node_modules"), join(SCRIPT, "../../node_modules"));

const OBJECTS = [
  shopObject("RoleBinding", "admin", {
    apiVersion: "rbac.authorization.k8s.io/v1",
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", namespace: "shop", name: "default" }],
  }),
  shopDeployment("project", {
    containers: [
      {
        name: "project",
        image: "project",
        workingDir: "/app",
        command: ["node", "/app/dist/main.js", "--flag"],
        ports: [{ name: "web", containerPort: 8080 }],
      },
    ],
  }),
  shopDeployment("client", { containers: [{ name: "client", image: "client" }] }),
  shopObject("Service", "front-door", {
    spec: {
      clusterIP: "172.30.9.9",
      selector: { name: "project" },
      ports: [{ name: "web", port: 80, targetPort: "web" }],
    },
  }),
  shopDeployment("files", {
    hostAliases: [{ ip: "10.9.9.9", hostnames: ["alias"] }],
    containers: [{ name: "files", image: "files" }],
  }),
];

// The same cases on both kinds of node hold the simulated ones to what real ones do.
for (const nodes of ["simulated", "real"]) {
  describe(`a team's workloads on ${nodes} nodes`, () => {
    if (nodes === "real") before(installNodePrograms);
    const binaries = [`files=${fileWith("files", REPORTER)}`, `project=${PROJECT}`, `client=${SCRIPT}`];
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

    it("get their EndpointSlices", async () => {
      const slices = () => lab.items("endpointslices", "-n", "shop", "-l", "kubernetes.io/service-name=front-door");
      await until("a ready endpoint", async () => (await slices())[0]?.endpoints?.[0].conditions.ready === true);
      const [[{ endpoints, ports }], { status }] = await Promise.all([slices(), podOf("project")]);
      expect([endpoints[0].addresses, ports[0].port]).to.eql([[status.podIP], 8080]);
    });

    it("run a folder, with its packages and its files", async () => {
      expect(await reportOf(lab, "project")).to.deep.equal(["from a package", "from a file", "--flag"]);
    });

    it("run a script with the packages that it imports", async () => {
      expect(await reportOf(lab, "client")).to.deep.equal(["front-door"]);
    });
  });
}

describe("a team's image on real nodes", () => {
  const server = `#!/usr/bin/env node
const { readFileSync: read } = require("fs");
require("https").createServer({ cert: read("/tls/tls.crt"), key: read("/tls/tls.key") }, async (request, reply) => {
  if (request.method === "GET") return reply.end();
  const review = await require("stream/consumers").json(request);
  const patch = btoa(JSON.stringify([{ op: "add", path: "/spec/name", value: read("/data/name", "utf8") }]));
  reply.end(JSON.stringify({ ...review, response: { uid: review.request.uid, allowed: true, patchType: "JSONPatch", patch } }));
}).listen(9443);`;
  const archive = fileWith("image.tar.gz", "");
  const volumeMounts = ["tls", "data"].map((name) => ({ name, mountPath: `/${name}` }));
  const image = { image: "example.com/hook:v1", imagePullPolicy: "Always", volumeMounts };
  const objects = [
    shopDeployment("hook", {
      initContainers: [{ name: "init", ...image, command: ["sh", "-c", "printf admitted >/data/name"] }],
      containers: [
        {
          name: "hook",
          ...image,
          resources: { requests: { cpu: "64" } },
          readinessProbe: { httpGet: { port: 9443, scheme: "HTTPS" }, periodSeconds: 1 },
        },
      ],
      volumes: [
        { name: "tls", secret: { secretName: "tls" } },
        { name: "data", emptyDir: {} },
      ],
    }),
    shopObject("Service", "hook", { spec: { selector: { name: "hook" }, ports: [{ port: 443, targetPort: 9443 }] } }),
    shopObject("Certificate", "tls", {
      apiVersion: "cert-manager.io/v1",
      spec: { secretName: "tls", dnsNames: ["hook.shop.svc"] },
    }),
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "MutatingWebhookConfiguration",
      metadata: { name: "hook", annotations: { "cert-manager.io/inject-ca-from": "shop/tls" } },
      webhooks: [
        {
          name: "greetings.example.com",
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          clientConfig: { service: { namespace: "shop", name: "hook" } },
          rules: [
            { apiGroups: ["example.com"], apiVersions: ["v1"], resources: ["greetings"], operations: ["CREATE"] },
          ],
        },
      ],
    },
  ];
  before(installNodePrograms);
  before(async () => {
    const built = { name: image.image, shell: true, entrypoint: ["/server"], scripts: { "/server": server } };
    writeFileSync(archive, gzipSync(await imageArchive([built])));
  });
  const greetings = ["crd", "sample"].map((name) => packagePath("examples", "greeter", "deploy", `${name}.yaml`));
  const lab = useLab(
    `--lab-image ${archive} --lab-apply ${[...greetings, manifestFile(objects)].join(" --lab-apply ")}`,
  );

  it("runs as shipped, with its init container and its probe, and its webhook admits the samples", async () => {
    expect((await lab.items("greetings", "-A"))[0].spec.name).to.equal("admitted");
  });
});
