import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { causesOf, drill, newFolder, opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { dryRuns, expectAsListed } from "../support/dry-run.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

const example = (file: string) => packagePath("examples", "greeter", file);
const PIN = "--pin greeter/greeter --touch greetings";

function file(name: string, content: string | object[]) {
  const path = join(newFolder(), name);
  const text = typeof content === "string" ? content : JSON.stringify({ kind: "List", items: content });
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}

const object = (kind: string, name: string, rest: object) => ({
  apiVersion: "v1",
  kind,
  metadata: { namespace: "shop", name },
  ...rest,
});
const deployment = (name: string, spec: object) =>
  object("Deployment", name, {
    apiVersion: "apps/v1",
    spec: { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec } },
  });

const SHOP = [
  deployment("web", {
    containers: [
      {
        name: "manager",
        image: "web",
        command: ["/web", "first"],
        args: ["--size=$(SIZE)"],
        workingDir: "/data",
        resources: { limits: { memory: "64Mi" } },
        envFrom: [{ prefix: "MAP_", configMapRef: { name: "settings" } }],
        env: [
          { name: "SIZE", valueFrom: { configMapKeyRef: { name: "settings", key: "size" } } },
          { name: "WORD", valueFrom: { secretKeyRef: { name: "keys", key: "word" } } },
          { name: "ABSENT", valueFrom: { secretKeyRef: { name: "none", key: "a", optional: true } } },
          { name: "MEMORY", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1Mi" } } },
        ],
        volumeMounts: [
          { name: "settings", mountPath: "/etc/web" },
          { name: "settings", mountPath: "/usr/local/share/web/size.txt", subPath: "size" },
          { name: "keys", mountPath: "/var/run/keys" },
          { name: "both", mountPath: "/data/inner" },
          { name: "data", mountPath: "/data" },
        ],
      },
      { name: "proxy", image: "proxy" },
    ],
    volumes: [
      { name: "settings", configMap: { name: "settings" } },
      { name: "keys", secret: { secretName: "keys", items: [{ key: "word", path: "a/b", mode: 0o400 }] } },
      { name: "data", emptyDir: {} },
      {
        name: "both",
        projected: {
          sources: [{ downwardAPI: { items: [{ path: "ns", fieldRef: { fieldPath: "metadata.namespace" } }] } }],
        },
      },
    ],
  }),
  object("ConfigMap", "settings", { data: { size: "7" } }),
  object("Secret", "keys", { stringData: { word: "sesame" } }),
  object("ServiceMonitor", "web", { apiVersion: "monitoring.coreos.com/v1" }),
];

const REPORTER = `#!/bin/bash
echo "$* $MAP_size $WORD \${ABSENT-unset} $MEMORY $PWD"
echo $(cat /etc/web/size /usr/local/share/web/size.txt /var/run/keys/a/b inner/ns) $(stat -c %a /var/run/keys/a/b)
touch /data/written && kubectl auth whoami -o 'jsonpath={.status.userInfo.username}' && echo
exec sleep infinity
`;

describe("a lab with a team's own manifests", () => {
  const lab = useLab(
    `--lab-apply ${example("deploy")} --lab-apply ${file("shop.json", SHOP)} --for quorum-restore,late-node ` +
      `--lab-bin greeter/manager=${example("operator.mjs")} --lab-bin web/manager=${file("web", REPORTER)} --lab-arg web/manager=last`,
  );
  const tolerations = async () => (await lab.items("deployments", "-n", "greeter"))[0].spec.template.spec.tolerations;
  afterEach(() => lab.expectWhole());

  it("runs a container with its arguments, variables, volumes and service account", async () => {
    const log = () => lab.kubectl("logs", "-n", "shop", "deployment/web", "-c", "manager");
    await until("its report", async () => (await log()).split("\n").length > 3);
    expect(await log()).to.equal(
      "first --size=7 last 7 sesame unset 64 /data\n77sesameshop 400\nsystem:serviceaccount:shop:default\n",
    );
  });

  it("refuses what names nothing, with a suggestion", async () => {
    const refusal = async (flags: string) => {
      const { result, journal } = await drill(2, flags, lab.env);
      expect(journal).to.equal(undefined);
      return `${result.error.message} ${result.error.remedy}`;
    };
    expect(await refusal("--pin greeter/greter")).to.include("Did you mean greeter/greeter?");
    expect(await refusal("--touch greetngs")).to.include("Did you mean greetings?");
    expect(await refusal("--touch greeting/greeter/nobody")).to.include("no such Greeting");
    const off = { matchExpressions: [{ key: "node-role.kubernetes.io/master", operator: "DoesNotExist" }] };
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [off] } } };
    await lab.apply(deployment("apart", { affinity, containers: [{ name: "idle", image: "idle" }] }));
    expect(await refusal("--pin shop/apart")).to.include("nodeAffinity that not every master meets");
    expect(await refusal("--touch pvc")).to.include("no PersistentVolumeClaim");
  });

  it("kills nothing when the pinned one does not watch what is touched", async () => {
    const { result, journal } = await drill(3, "--pin greeter/greeter --touch machines,nodes", lab.env);
    expect(result.error.remedy).to.include("give --touch one that it watches: greetings.example.com");
    expect(opsOf(journal)).not.to.include("kill");
  });

  it("kills nothing when its watch does not cover the touched object", async () => {
    await lab.apply(object("Greeting", "far", { apiVersion: "example.com/v1", spec: { name: "far" } }));
    const { result } = await drill(3, "--pin greeter/greeter --touch greetings/shop/far", lab.env);
    await lab.kubectl("delete", "-n", "shop", "greeting/far");
    expect(result.error.message).to.include("watches only some greetings.example.com (namespace greeter)");
  });

  it("lists what --touch auto would do, does that, and leaves nothing of it", async () => {
    const flags = "--pin greeter/greeter --strict-watches --settle 1m";
    const listed = await dryRuns(flags, lab.env);
    const outcome = await drill(1, flags, lab.env);
    expectAsListed(outcome, listed);
    expect(JSON.stringify(listed)).to.include("greetings/early");
    // On a cluster it makes no custom resource, since a controller may act on one outside the cluster.
    expect(outcome.run.findings[0].subjects.slice(1)).to.eql(["greeting/greeter/early"]);
  });

  it("pins a Deployment that runs on a worker, with two pods, and puts it back", async () => {
    const patch = { spec: { replicas: 2, template: { spec: { tolerations: null } } } };
    await lab.kubectl("patch", "-n", "greeter", "deployment/greeter", "--type=merge", "-p", JSON.stringify(patch));
    await lab.kubectl("rollout", "status", "-n", "greeter", "deployment/greeter", "--timeout=60s");
    const dryRun = await quorumDrill(["run", "--dry-run", ...PIN.split(" ")], lab.env);
    expect(dryRun.stdout).to.match(/deployments\/greeter .*tolerations[^]*greetings\/early/);

    const { run, journal, folder } = await drill(1, `${PIN},secrets/shop/keys --strict-watches --settle 1m`, lab.env);
    expect([causesOf(run), run.exposure.exposed]).to.deep.equal([["revision-rewound"], true]);
    expect(opsOf(journal)).to.include("tolerate-masters");
    expect(await tolerations()).to.equal(undefined);
    const secrets = readFileSync(join(folder, run.snapshots.after, "drill-resources/secrets.json"), "utf8");
    expect(secrets)
      .to.include('"name":"keys"')
      .and.not.match(/sesame|c2VzYW1l/);
  });

  it("remembers what the pinned one watches when the audit logs are rotated before the kill", async () => {
    const masters = await lab.masters();
    const running = startDrill(`${PIN} --strict-watches --backup-age 10s --settle 1m`, lab.env);
    await running.reaches("marker", "done");
    await Promise.all(masters.map((master) => lab.on(master, ": >/var/log/kube-apiserver/audit.log")));
    expect(opsOf(running.journal())).not.to.include("kill");
    const { run, folder } = await running.finishes(1);
    const { pinned } = JSON.parse(readFileSync(join(folder, run.snapshots.after, "drill.json"), "utf8"));
    expect(pinned[0].watched).to.deep.equal(["greetings.example.com"]);
    expect(causesOf(run)).to.deep.equal(["revision-rewound"]);
  });

  it("recovers from SIGKILL in a suite of the user's own, and deletes what that made", async () => {
    const running = startDrill(`${example("greeter.suite.ts")} ${PIN} --settle 1m`, lab.env);
    await running.reaches("create-object", "done");
    running.child.kill("SIGKILL");
    const { code, all } = await quorumDrill(["recover", running.folder], lab.env);
    expect(code, all).to.equal(0);
    expect(await lab.items("greetings", "-A")).to.have.length(1);
    expect(await tolerations()).to.equal(undefined);
  });

  it("puts the masters back after a suite that passes without replacing them", async () => {
    const suite = `import { drill, Outage, quorumRestore } from "quorum-drill";
      it("stops early", drill(quorumRestore, async (run) => {
        const outage = new Outage(run);
        for (const step of ["backUp", "openGap", "loseQuorum", "restore"]) await outage[step]();
        const checks = [{ id: "own", promise: "", status: "pass", saw: [] }];
        run.verify({ verdict: "pass", checks, findings: [], staleWatches: [], warnings: [] });
      }));`;
    const { journal } = await drill(0, `${file("short.ts", suite)} --settle 1m`, lab.env);
    expect(opsOf(journal)).to.include("create-machine");
  });

  it("gives no verdict on a pass with no check, and leaves an object that was there before", async () => {
    const suiteOf = (body: string) =>
      file(
        "own.mjs",
        `import * as q from "quorum-drill"; it("a", q.drill(q.quorumRestore, async (run) => { ${body} }));`,
      );
    const empty = suiteOf('run.verify({ verdict: "pass", checks: [] })');
    expect((await drill(3, `${empty} --settle 1m`, lab.env)).result.error.message).to.include("do not support");
    const twin = suiteOf(`await q.createObject(run.cluster, ${JSON.stringify(SHOP[1])})`);
    expect((await drill(3, twin, lab.env)).result.error.message).to.include("already a ConfigMap named settings");
    expect(await lab.kubectl("get", "-n", "shop", "configmap/settings", "-o", "name")).to.include("settings");
  });
});

describe("manifests that do not work in a lab", () => {
  const binary = file("web", REPORTER);
  const cases: [string, object[], RegExp][] = [
    ["a missing Secret", SHOP.slice(0, 2), /Deployment shop\/web cannot start: there is no Secret shop\/keys/],
    ["a mistyped field", [...SHOP, object("ConfigMap", "b", { dta: {} })], /rejects ConfigMap shop\/b.*dta/],
    [
      "a missing service account",
      [deployment("web", { serviceAccountName: "nobody", containers: [{ name: "manager", image: "a" }] })],
      /cannot start.*nobody/,
    ],
  ];
  for (const [name, objects, message] of cases) {
    it(`are refused for ${name}`, async () => {
      const { result } = await drill(2, `--lab-apply ${file("a.json", objects)} --lab-bin manager=${binary}`);
      expect(result.error.message).to.match(message);
    });
  }

  it("give no verdict on a pinned container with no binary, which a warning names", async () => {
    const { run, text } = await drill(
      3,
      `--lab-apply ${example("deploy")} ${PIN} --strict-watches --approver on-survivor`,
    );
    expect(run.warnings[0]).to.include("the container manager of Deployment greeter/greeter has no binary");
    expect(text).to.include("Warning: the container manager");
    expect(run.error.message).to.include("no watch by greeter/greeter");
  });
});
