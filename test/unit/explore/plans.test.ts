import { expect } from "chai";
import fc from "fast-check";
import { PERTURBATIONS } from "../../../lib/config/perturbations.js";
import { derivePlans, shareOf } from "../../../lib/explore/plans.js";
import { acceptsOldData, requestOf, resumesFrom } from "../../../lib/explore/proxy/request.js";
import { expiredFrame, Framer } from "../../../lib/explore/proxy/wire.js";
import { resourceOf } from "../../../lib/explore/store.js";
import { referenceOf } from "./recordings.js";

const workload = ["1-on.yaml", "2-off.yaml", "3-on.yaml"].map((name) => ({ name, deletes: false, objects: [] }));

function derive({ read = "?resourceVersion=0", seed = 1, watched = ["things"] } = {}) {
  const seen = { watched, delivered: watched };
  const reference = referenceOf((run, index) => {
    run.requests.push(requestOf("GET", `/api/v1/things${read}`));
    run
      .end(seen)
      .put("Thing/a", { spec: { on: true } }, "workload")
      .put("Secret/a")
      .put("Lease/lock")
      .put("Event/said");
    run.put("Thing/a", { spec: { on: true }, status: { at: `2026-01-0${index + 1}T00:00:00Z` } }, null);
    run.put("Thing/a", { spec: { on: true }, status: { at: "2026-02-01T00:00:00Z" } });
    if (index > 0) run.put("Secret/a", { data: { racing: "" } }).put("Secret/a");
    run
      .end(seen)
      .put("Thing/a", { spec: { on: false } }, "workload")
      .remove("Secret/a");
    return run
      .end(seen)
      .put("Thing/a", { spec: { on: true } }, "workload")
      .put("Secret/a")
      .end(seen);
  });
  return derivePlans({ reference, workload }, { perturb: PERTURBATIONS, seed });
}

describe("the plans of an exploration", () => {
  const { plans } = derive();
  const titles = plans.map(({ title }) => title);

  it("follow only the writes that matter and that every run makes", () => {
    expect(titles.filter((title) => title.startsWith("crash"))).to.have.members([
      "crash: killed after it created Secret a, in 1-on.yaml",
      "crash: killed after it deleted Secret a, in 2-off.yaml",
      "crash: killed after it created Secret a, in 3-on.yaml",
    ]);
  });

  it("begin with a stale view of what made it delete an object that is back", () => {
    expect(titles[0]).to.equal(
      "stale-view: restarted after 3-on.yaml with its things as when it deleted Secret a in 2-off.yaml",
    );
  });

  it("change only their order with the seed", () => {
    const other = derive({ seed: 2 }).plans.map(({ title }) => title);
    expect(other).to.have.members(titles).and.not.to.eql(titles);
  });

  it("make no consistent read stale, and say so", () => {
    for (const read of ["", "?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"]) {
      const derived = derive({ read });
      expect(derived.plans.map(({ plan }) => plan.perturbation)).not.to.include("stale-view");
      expect(derived.notApplicable).to.eql([
        {
          perturbation: "stale-view",
          reason: "it fills its cache of things with a consistent read, which is never stale",
        },
      ]);
    }
  });

  it("say that a controller with no watch can miss no event", () => {
    expect(derive({ watched: [] }).notApplicable.map(({ perturbation }) => perturbation)).to.eql([
      "stale-view",
      "missed-events",
    ]);
  });

  it("are each in one shard, even if the shards derived different ones", () => {
    const property = fc.property(fc.integer({ min: 1, max: 6 }), fc.shuffledSubarray(plans), (count, some) => {
      const shares = (all) => Array.from({ length: count }, (_, index) => shareOf(all, { index: index + 1, count }));
      expect(shares(plans).flat()).to.have.members(plans);
      shares(some).forEach((share, index) => expect(shares(plans)[index]).to.include.members(share));
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe("the proxy's reading of the wire", () => {
  const calls = {
    "GET /api/v1/namespaces/a/pods?limit=500": "list pods a",
    "GET /api/v1/namespaces/a": "get namespaces a",
    "PUT /api/v1/namespaces/a/finalize": "update namespaces finalize a",
    "GET /apis/apps/v1/deployments?watch=1": "watch deployments.apps",
    "GET /apis/apps/v1/deployments?watch=false": "list deployments.apps",
    "GET /api/v1/watch/namespaces/a/pods": "watch pods a",
    "PATCH /apis/example.com/v1/namespaces/a/things/b/status": "patch things.example.com status a b",
    "DELETE /api/v1/namespaces/a/pods": "deletecollection pods a",
    "DELETE /apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Ab":
      "delete clusterroles.rbac.authorization.k8s.io system:b",
    "GET /apis/apps/v1": "get",
  };
  for (const [call, meaning] of Object.entries(calls)) {
    it(`takes ${call} for ${meaning}`, () => {
      const { verb, resource, subresource, namespace, name } = requestOf(...(call.split(" ") as [string, string]));
      expect([verb, resource, subresource, namespace, name].filter(Boolean).join(" ")).to.equal(meaning);
    });
  }

  it("knows which reads may be stale, and which watches resume", () => {
    const read = (query: string) => requestOf("GET", `/api/v1/pods?${query}`);
    expect(["resourceVersion=0", "", "resourceVersion=7"].map((query) => acceptsOldData(read(query)))).to.eql([
      true,
      false,
      false,
    ]);
    const watches = ["resourceVersion=7", "resourceVersion=0", "resourceVersion=7&sendInitialEvents=true"];
    expect(watches.map((query) => resumesFrom(read(`watch=true&${query}`)))).to.eql([7, undefined, undefined]);
  });

  it("finds whole events, however the bytes arrive", () => {
    const property = fc.property(fc.constantFrom("json", "protobuf"), fc.array(fc.nat(400)), (encoding, cuts) => {
      const frames = [1, 2, 3].map(() => expiredFrame(encoding));
      const [bytes, framer, ends] = [
        Buffer.concat(frames),
        new Framer(encoding),
        [...cuts.sort((a, b) => a - b), Infinity],
      ];
      expect(ends.flatMap((end, index) => framer.push(bytes.subarray(ends[index - 1] ?? 0, end)))).to.eql(frames);
    });
    fc.assert(property, { seed: 1 });
  });

  it("knows the resources behind etcd's keys", () => {
    const of = (key: string, apiVersion: string, namespace?: string) =>
      resourceOf(`/registry/${key}`, { apiVersion, metadata: { name: "b", namespace } });
    expect([
      of("services/specs/a/b", "v1", "a"),
      of("minions/b", "v1"),
      of("ingress/a/b", "networking.k8s.io/v1", "a"),
      of("example.com/controllers/a/b", "example.com/v1", "a"),
    ]).to.eql(["services", "nodes", "ingresses.networking.k8s.io", "controllers.example.com"]);
  });
});
