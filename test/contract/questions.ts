import { RUN_FOLDERS, SHARDS, SUITES } from "./released.js";

/** A command that needs no lab and no cluster. It runs in an empty folder beside the recorded run folders. */
export interface Question {
  line: string;
  env?: Record<string, string>;
}

const COMMANDS = "run,doctor,recover,gather,diagnose,diff,merge,lab up,lab env,lab list,lab down".split(",");
const LIST = "run --dry-run --seed 7 --repeat 2";
/** Refused for want of a kubeconfig, once it has saved all that it read from its flags in `plan.json`. */
const REFUSED = "run --target cluster --seed 7";

/** Between them, these give every value of every flag. Each is also asked by its variables. */
const FLAG_LINES = [
  `${LIST} --approver on-survivor,off-survivor --kill poweroff,ec2-stop,ec2-terminate,machine-delete --restore snapshot,snapshot-bump,quorum --jobs 2`,
  `${LIST} --rewind auto,0,100000 --touch machines,nodes,csrs,services/shop/web --pin shop/operator --replace-names same --survivor master-a --backup-age 75s --outage 1h30m --strict-watches --require-exposure --approver-verbosity 4`,
  `${LIST} --suite all --target lab --lab-bug stale-cache,stale-etcd-member,approval-loop,stale-vm-cache,unfenced-node --victim node-a --etcd-cluster events --csr-approver wmco --csr-rival harness --balancer nlb --worker-set workers-a --shard 2/2`,
  `${LIST} --lab-flavor openshift-4.14 --lab-platform gcp --lab-apply ../deploy.yaml --lab-bin manager=../operator --lab-arg manager=-v=2 --programs ../programs --deadlines cloud --until-failure --expect revision-rewound`,
  `${REFUSED} --confirm prod --approver-image example.com/approver:1 --deadlines lab --settle 20m --timeout 2h --on-failure keep --artifacts out`,
  "run --dry-run --replay ../failed-quorum-restore/runs/1 --kill ec2-stop",
  "run --dry-run --replay ../failed-csr-race --minimize",
  "diagnose ../failed-quorum-restore/runs/1/after --strict-watches --html report.html",
  "lab down --name no-such-lab",
];

function byVariables(line: string): Question {
  const [command = "", ...flags] = line.split(" --");
  const pairs = flags.map((flag) => {
    const [name = "", value = "true"] = flag.split(" ");
    return [`QUORUM_DRILL_${name.toUpperCase().replaceAll("-", "_")}`, value];
  });
  return { line: command, env: Object.fromEntries(pairs) };
}

const lines = (...texts: string[]): Question[] => texts.map((line) => ({ line }));
const folders = (names: string[]): string => names.map((name) => `../${name}`).join(" ");

export const QUESTIONS: Record<string, Question[]> = {
  "the flags of each command": lines(...COMMANDS.map((command) => `${command} --help`)),
  "defaults and values": lines(
    `${LIST} all`,
    "run all --dry-run --shard 1/2",
    `${REFUSED} --artifacts out`,
    ...FLAG_LINES,
    `${LIST} all --lab-flavor openshift-4.20 --lab-platform aws --lab-bug none --touch none --replace-names new --etcd-cluster main --csr-approver machine-approver --csr-rival harness --balancer classic --on-failure heal`,
    `${LIST} etcd-member-loss csr-race --lab-flavor openshift-4.8 --csr-approver shop/approver/manager --csr-rival machine-approver`,
    `${LIST} etcd-member-loss --lab-flavor kops`,
    `${LIST} --kill no-such-kill`,
  ),
  variables: [
    ...FLAG_LINES.map(byVariables),
    { line: `${LIST} --kill ec2-stop`, env: { QUORUM_DRILL_KILL: "poweroff", QUORUM_DRILL_RESTORE: "" } },
    { line: LIST, env: { KUBE_SSH_USER: "core" } },
    { line: LIST, env: { CI: "true" } },
    { line: LIST, env: { OPENSHIFT_CI: "true" } },
    {
      line: LIST,
      env: { QUORUM_DRILL_KUBERNETES_MIRROR: "http://127.0.0.1:1", QUORUM_DRILL_ETCD_MIRROR: "http://127.0.0.1:1" },
    },
    { line: "merge ../shard-1", env: { ARTIFACT_DIR: "out" } },
  ],
  "the other commands": lines(
    "doctor all --target cluster",
    "gather out",
    "recover .",
    "lab list",
    "lab env --name no-such-lab",
    "diagnose .",
  ),
  "run folders": lines(
    ...RUN_FOLDERS.flatMap((name) => [
      `diagnose ../${name}/runs/*/after`,
      `diff ../${name}/runs/*/before ../${name}/runs/*/after`,
      `run --dry-run --replay ../${name}`,
    ]),
    "diagnose ../shard-1/runs/1/before",
  ),
  shards: lines(`merge ${folders(SHARDS)} --artifacts out`, `merge ${folders(["shard-1", "shard-1"])} --artifacts out`),
  "unfinished journals": lines(...SUITES.map((suite) => `${REFUSED} --artifacts ../crashed-${suite}`)),
};

export const titleOf = ({ line, env = {} }: Question): string =>
  [...Object.entries(env).map((pair) => pair.join("=")), line].join(" ");
