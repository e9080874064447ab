import { ago, crashingPod, itDiagnoses, STATUS, type Case } from "./case.js";

const [MEMBERS, HEALTH, ALARMS, HASHES] = ["member_list", "endpoint_health", "alarm_list", "endpoint_hashkv"].map(
  (name) => `etcd_info/${name}.json`,
);
const IDS = ["1111111111111111111", "2222222222222222222", "3333333333333333333"];

/** Changes the last member's answer. */
const answers =
  (fields: object, header = {}) =>
  (one: Case) =>
    one.json(STATUS, ([, , { Status }]) => Object.assign(Status, fields, { header: { ...Status.header, ...header } }));

const hashes =
  (...rows: [hash: number, revision: number, more?: object][]) =>
  (one: Case) =>
    one.set(HASHES, "[]").json(HASHES, (all) =>
      all.push(
        ...rows.map(([hash, revision, more], index) => ({
          HashKV: { header: { member_id: `#${IDS[index]}`, revision }, hash, compact_revision: 5, ...more },
        })),
      ),
    );

const inHex = (one: Case) =>
  IDS.map((id) => one.set(MEMBERS, one.files[MEMBERS]!.replaceAll(id, `"${BigInt(id).toString(16)}"`)));
const external = (one: Case) =>
  one
    .set(MEMBERS, one.files[MEMBERS]!.replaceAll("master-", "etcd"))
    .set(MEMBERS, one.files[MEMBERS]!.replaceAll("10.0.0.", "10.7.0."));
const twoMasters = (one: Case) => one.json("nodes.json", ({ items }) => items.splice(2, 1));

describe("diagnose, of etcd", () => {
  describe("alarms", () =>
    itDiagnoses([
      [
        "CORRUPT",
        "healthy",
        (one) => one.set(ALARMS, `{"alarms":[{"memberID":${IDS[1]},"alarm":2}]}`),
        "fail etcd-alarm",
        "master-1 has raised the alarm CORRUPT",
      ],
      [
        "by name",
        "healthy",
        (one) => one.set(ALARMS, { alarms: [{ memberID: IDS[1], alarm: "NOSPACE" }] }),
        "fail etcd-alarm",
        "master-1",
      ],
      ["only in a status", "etcd-nospace-alarm", (one) => one.drop(/alarm_list|member_list/), "fail etcd-alarm"],
      [
        "in 3.6's words",
        "healthy",
        answers({ errors: [`memberID:${IDS[2]}  alarm:NOSPACE`] }),
        "fail etcd-alarm",
        "master-2",
      ],
      [
        "only in a health check",
        "healthy",
        (one) => one.json(HEALTH, ([row]) => Object.assign(row, { health: false, error: "Active Alarm(s): NOSPACE " })),
        "fail etcd-alarm",
      ],
      [
        "beside etcdctl's stderr",
        "etcd-nospace-alarm",
        (one) =>
          one.drop(/alarm_list/).set(STATUS, `{"level":"warn","msg":"retrying"}\n${one.files[STATUS]}\nError: x\n`),
        "fail etcd-alarm",
      ],
      [
        "another error",
        "healthy",
        answers({ leader: 0, errors: ["etcdserver: no leader"] }),
        "fail",
        "master-2 reports: etcdserver: no leader",
      ],
    ]));

  describe("agreement", () =>
    itDiagnoses([
      ["two leaders in one term", "healthy", answers({ leader: `#${IDS[2]}` }), "fail etcd-diverged", "node/master-2"],
      [
        "a leader of its own in an old term",
        "healthy",
        answers({ leader: `#${IDS[2]}`, raftTerm: 7 }),
        "fail etcd-diverged",
      ],
      [
        "a leader of its own with another log",
        "healthy",
        answers({ leader: `#${IDS[2]}`, raftTerm: 9, raftAppliedIndex: 400 }),
        "fail etcd-diverged",
      ],
      [
        "an election between two questions",
        "healthy",
        answers({ leader: `#${IDS[2]}`, raftTerm: 9 }),
        "unknown",
        "held an election",
      ],
      [
        "a cluster ID that differs in its last digit",
        "healthy",
        answers({}, { cluster_id: "#7777777777777777778" }),
        "fail etcd-diverged",
        "different clusters",
      ],
      [
        "more revisions than entries",
        "healthy",
        answers({ raftAppliedIndex: 9_500_010 }, { revision: 9_004_000 }),
        "fail etcd-diverged",
      ],
      ["ten revisions off at one index", "healthy", answers({}, { revision: 8_999_990 }), "fail etcd-diverged"],
      ["one revision off at one index", "healthy", answers({}, { revision: 8_999_999 }), "unknown"],
      [
        "the same, with equal hashes",
        "healthy",
        (one) => hashes([1, 9], [1, 9], [1, 9])(answers({}, { revision: 8_999_999 })(one)),
        "pass",
      ],
      [
        "far behind in its log too",
        "healthy",
        answers({ raftAppliedIndex: 8_700_000 }, { revision: 8_300_000 }),
        "unknown",
      ],
      [
        "a member without a status",
        "healthy",
        (one) => one.json(STATUS, (all) => all.pop()),
        "unknown",
        "master-2 gave no status",
      ],
      [
        "no status at all",
        "healthy",
        (one) => one.drop(/endpoint_status/),
        "pass",
        "etcd-healthy: etcd member master-0 gave no status",
      ],
      ["hashes that differ", "healthy", hashes([1, 9], [1, 9], [2, 9]), "fail etcd-diverged", "node/master-2"],
      ["hashes of different revisions", "healthy", hashes([1, 9], [1, 9], [2, 10]), "unknown"],
      [
        "hashes of one stated revision",
        "healthy",
        hashes([1, 9, { hash_revision: 8 }], [1, 9, { hash_revision: 8 }], [2, 10, { hash_revision: 8 }]),
        "fail etcd-diverged",
      ],
      [
        "hashes after different compactions",
        "healthy",
        hashes([1, 9], [1, 9], [2, 9, { compact_revision: 7 }]),
        "unknown",
      ],
      ["IDs in hex", "etcd-revision-diverged", inHex, "fail etcd-diverged", "node/master-2"],
    ]));

  describe("membership", () =>
    itDiagnoses([
      [
        "a learner that is never promoted",
        "healthy",
        (one) => one.json(MEMBERS, ({ members }) => (members[2].isLearner = true)),
        "fail etcd-membership",
        "is still a learner",
      ],
      [
        "a fourth member that never started",
        "healthy",
        (one) => one.json(MEMBERS, ({ members }) => members.push({ ID: 9, name: "" })),
        "fail etcd-membership",
      ],
      [
        "the member of a master that is gone",
        "kubeadm-serving-no-approver",
        (one) => twoMasters(one.drop(/^csr/)),
        "fail etcd-membership",
        "master-2 runs on no master",
      ],
      ["an external etcd", "kubeadm-serving-no-approver", (one) => external(twoMasters(one.drop(/^csr/))), "pass"],
      [
        "too few on kops, whose members are only counted",
        "etcd-one-member-three-masters",
        (one) =>
          external(
            one.drop(/^(?!nodes|etcd_info)/).each("nodes.json", undefined, ({ metadata }) => {
              metadata.annotations = {};
              metadata.labels["kops.k8s.io/instancegroup"] = "a";
            }),
          ),
        "fail etcd-membership",
        '"remedy":"etcdctl member list',
      ],
    ]));

  describe("without etcd_info", () =>
    itDiagnoses([
      ["the operator alone", "etcd-crashloop-no-etcd-info", (one) => one.drop(/^pods/), "fail", "EtcdMembersDegraded"],
      [
        "the same while the cluster is installed",
        "etcd-crashloop-no-etcd-info",
        (one) =>
          one
            .drop(/^pods/)
            .each("clusteroperators.json", "etcd", ({ metadata }) => (metadata.creationTimestamp = ago(10))),
        "pass",
        "EtcdMembersDegraded",
      ],
      [
        "a pod of kubeadm's",
        "plain-kubernetes-dump",
        (one) => one.add("kube-system/pods.json", crashingPod("kube-system", "etcd-master-1", "etcd")),
        "fail",
        "pod etcd-master-1 is down",
      ],
      [
        "an application's own etcd",
        "plain-kubernetes-dump",
        (one) => one.add("pods.json", crashingPod("shop", "etcd-0", "etcd")),
        "pass",
      ],
    ]));
});
