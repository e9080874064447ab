import { expect } from "chai";
import { judgeRestore } from "../../../lib/scenarios/quorum-restore/checks/judge.js";
import { at } from "./cluster.js";
import { recovered } from "./drilled.js";

const user = "system:serviceaccount:shop:default";
const WIDGETS = "widgets.example.com";
const by = (pod: string, more: object = {}) => ({ user, pod, path: "/apis/example.com/v1/widgets", ...more });
const podOf = (name: string, more: object = {}) => ({
  name,
  uid: name,
  node: "n",
  watched: [WIDGETS],
  touched: [WIDGETS],
  process: "runs",
  ...more,
});
const workloadOf = (name: string, ...pods: object[]) => ({
  name: `shop/${name}`,
  user,
  watched: [WIDGETS],
  ready: true,
  pods,
});

/** The touch was at 640. The restored store idles at 205, passes through the gap in second 110, and then idles at 800. */
async function judged(requests: (cluster) => void, pinned = [workloadOf("web", podOf("a"))], more: object = {}) {
  const { before, cluster, drill } = await recovered();
  const samples = [...Array(100).keys()].map((step) => ({ at: at(101 + step / 2), revision: step < 19 ? 205 : 800 }));
  const removed = [
    { resource: WIDGETS, kind: "Widget", metadata: { namespace: "shop", name: "ghost" }, revision: 639 },
  ];
  Object.assign(drill, { pinned, revisions: { ...drill.revisions, gapEnd: 700 } });
  Object.assign(drill.restore, {
    touchedAt: [639, 640],
    samples,
    removed,
    graceMs: 15_000,
    withoutQuorumMs: 2000,
    ...more,
  });
  requests(cluster);
  return judgeRestore(before, await cluster.snapshot(), { strictWatches: true });
}

async function fatesAfter(...args: Parameters<typeof judged>) {
  const { verdict, workloads } = await judged(...args);
  return [verdict, ...workloads.flatMap(({ outcome, pods }) => [outcome, ...pods.map(({ fate }) => fate)])].join(" ");
}

const poll = (cluster, query = "") => {
  for (let time = 101; time < 150; time += 1.5) cluster.request({ time, query, ...by("a") });
};

describe("a pod that lists beside its cache", () => {
  for (const query of ["", "limit=500", "resourceVersion=0"]) {
    // Before the store has reached the revision, while it passes it, and after.
    for (const [time, revision] of [
      [104.01, 645],
      [110.01, 640],
      [110.9, 645],
      [134.01, 645],
    ]) {
      it(`with ?${query} is stale if it resumes from ${revision} in second ${time}`, async () => {
        const fates = await fatesAfter((cluster) => {
          poll(cluster, query);
          cluster.watch(time, revision, by("a"));
        });
        expect(fates).to.equal("fail stale stale");
      });
    }
  }

  for (const [time, revision] of [
    [104.4, 205],
    [110.01, 645],
    [134.4, 800],
  ]) {
    it(`has recovered if a list of second ${time} could have given it ${revision}`, async () => {
      const fates = await fatesAfter((cluster) => {
        poll(cluster);
        cluster.watch(time, revision, by("a"));
      });
      expect(fates).to.equal("pass recovered relisted");
    });
  }

  it("is not excused by one list from the API server's cache, or by one from a later revision", async () => {
    for (const [time, query] of [
      [125, "resourceVersion=0"],
      [133.99, "resourceVersion=800"],
    ]) {
      const fates = await fatesAfter((cluster) => {
        cluster.request({ time, query, ...by("a") });
        cluster.watch(134, 645, by("a"));
      });
      expect(fates, query).to.equal("fail stale stale");
    }
  });

  it("may fill its cache from an API server's cache that lags", async () => {
    const fates = await fatesAfter((cluster) => {
      poll(cluster);
      cluster.listAndWatch(114.3, 205, by("a"));
    });
    expect(fates).to.equal("pass recovered relisted");
  });

  it("stays stale when its watch times out, and the next follows a list by chance", async () => {
    const fates = await fatesAfter((cluster) => {
      poll(cluster);
      cluster.watch(103, 640, by("a", { query: "timeoutSeconds=13&", ended: 116 }));
      cluster.watch(116.01, 800, by("a"));
    });
    expect(fates).to.equal("fail stale stale");
  });
});

describe("a pinned pod", () => {
  const relist = (cluster, time = 104, revision = 205) => cluster.listAndWatch(time, revision, by("a"));
  const exited = (code: number, time: number) => [
    workloadOf("web", podOf("a", { process: "ended", exit: { code, at: at(time) } })),
  ];

  it("that is stale has kept what the restore removed", async () => {
    const { findings, workloads } = await judged((cluster) => cluster.watch(103, 640, by("a")));
    expect(findings[0].subjects).to.include("widget/shop/ghost");
    expect(workloads[0].message).to.include("did not see that the restore removed widget/shop/ghost");
  });

  it("has recovered if it relisted or exited by itself, and not if it was killed", async () => {
    expect(await fatesAfter(relist)).to.equal("pass recovered relisted");
    expect(await fatesAfter(relist, exited(1, 99))).to.equal("pass recovered exited");
    expect(await fatesAfter(relist, exited(137, 99))).to.equal("pass not-exposed killed");
  });

  it("was not exposed if the API server made it relist", async () => {
    for (const answer of [{ code: 429 }, { code: 403 }, { code: 410 }, { ended: 120.01 }]) {
      const fates = await fatesAfter((cluster) => {
        cluster.watch(120, 640, by("a", answer));
        relist(cluster, 121, 800);
      });
      expect(fates, JSON.stringify(answer)).to.equal("pass not-exposed forced");
    }
    const long = { withoutQuorumMs: 40_000, killedAt: at(50) };
    expect(await fatesAfter(relist, undefined, long)).to.equal("pass not-exposed forced");
    expect(await fatesAfter(relist, exited(1, 85), long)).to.equal("pass not-exposed forced");
    expect(await fatesAfter(relist, exited(1, 60), long)).to.equal("pass recovered exited");
    const crashesOn410 = (cluster) => {
      cluster.watch(120, 640, by("a", { ended: 120.01 }));
      relist(cluster, 122, 800);
    };
    expect(await fatesAfter(crashesOn410, exited(1, 120))).to.equal("pass not-exposed forced");
  });

  it("has no verdict while a second cache of the same resource is away", async () => {
    const watched = [WIDGETS, `${WIDGETS} (tier=gold)`];
    expect(await fatesAfter(relist, [workloadOf("web", podOf("a", { watched }))])).to.match(/^unknown not-exposed/);
  });

  it("has recovered if it gave up a stale watch in time, and unprompted", async () => {
    const givesUp =
      (time: number, isPrompted = false) =>
      (cluster) => {
        cluster.watch(103, 640, by("a", { ended: time - 0.5 }));
        if (isPrompted) cluster.watch(time - 0.4, 640, by("a", { ended: time - 0.3 }));
        relist(cluster, time, 800);
      };
    expect(await fatesAfter(givesUp(116))).to.equal("pass recovered relisted");
    expect(await fatesAfter(givesUp(116), exited(1, 115))).to.equal("pass recovered exited");
    expect(await fatesAfter(givesUp(125))).to.equal("fail stale stale");
    expect(await fatesAfter(givesUp(116, true))).to.equal("fail stale stale");
    const withOthersEnding = (query: string) => (cluster) => {
      for (const other of ["a", "b", "c"]) cluster.watch(102.4, 150, { user: other, query, ended: 115.4 });
      givesUp(116)(cluster);
    };
    expect(await fatesAfter(withOthersEnding(""))).to.equal("fail stale stale");
    expect(await fatesAfter(withOthersEnding("timeoutSeconds=13&"))).to.equal("pass recovered relisted");
  });
});

describe("a workload with a leader and a standby", () => {
  const pair = (standby: object) => [
    workloadOf("web", podOf("a", { led: true, process: "ended", exit: { code: 1, at: at(99) } }), podOf("b", standby)),
  ];
  const idle = { watched: [], touched: [] };

  it("fails if the standby's cache is stale, although the leader exited", async () => {
    const fates = await fatesAfter((cluster) => cluster.watch(103, 640, by("b")), pair({ leads: true }));
    expect(fates).to.equal("fail stale exited stale");
  });

  it("has recovered once a standby with no cache leads and watches, and has no verdict until then", async () => {
    const watches = (cluster) => cluster.listAndWatch(120, 800, by("b"));
    expect(await fatesAfter(watches, pair({ ...idle, leads: true }))).to.equal("pass recovered exited untouched");
    expect(await fatesAfter(watches, pair(idle))).to.match(/^unknown not-exposed/);
    const ofOld = (cluster) => cluster.listAndWatch(120, 800, by("a"));
    expect(await fatesAfter(ofOld, pair({ ...idle, leads: true }))).to.match(/^unknown not-exposed/);
  });
});

describe("workloads that share a service account", () => {
  it("are each judged by their own pods, and each get their own remedy", async () => {
    const pinned = [
      workloadOf("web", podOf("a")),
      workloadOf("sound", podOf("b")),
      { ...workloadOf("statefulset/db", podOf("c")), kind: "StatefulSet" },
    ];
    const { findings, workloads } = await judged((cluster) => {
      for (const pod of ["a", "c", "unpinned"]) cluster.watch(103, 640, by(pod));
      cluster.listAndWatch(104, 205, by("b"));
    }, pinned);
    expect(workloads.map(({ status }) => status)).to.eql(["fail", "pass", "fail"]);
    expect(findings.map(({ remedy }) => remedy)).to.eql([
      "oc -n shop rollout restart deployment/web",
      "oc -n shop rollout restart statefulset/db",
    ]);
  });

  it("or that are not pinned, are each in the remedy", async () => {
    const { findings } = await judged((cluster) => {
      for (const name of ["one:a", "two:b"])
        cluster.watch(103, 640, by(name, { user: `system:serviceaccount:${name}` }));
    }, []);
    expect(findings[0].remedy).to.equal(
      "oc -n one delete pod --field-selector=spec.serviceAccountName=a && oc -n two delete pod --field-selector=spec.serviceAccountName=b",
    );
  });
});

describe("a watch of which only the arrival is logged, as by Kubernetes 1.21", () => {
  const arrivesAt = (cluster, code?: number) => {
    cluster.watch(103, 640, by("a", { code }));
    const answer = JSON.parse(cluster.auditLines.pop());
    const arrival = { ...answer, stage: "RequestReceived", responseStatus: undefined };
    cluster.auditLines.push(...[...(code ? [answer] : []), arrival].map((event) => JSON.stringify(event)));
  };

  it("counts as open, unless its refusal is logged too", async () => {
    expect(await fatesAfter((cluster) => arrivesAt(cluster))).to.equal("fail stale stale");
    expect(await fatesAfter((cluster) => arrivesAt(cluster, 429))).to.equal("unknown not-exposed forced");
  });
});
