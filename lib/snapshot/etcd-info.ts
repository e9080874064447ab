// The output of `etcdctl -w json`, from 3.4 to 3.6.

import { required } from "./records.js";
import { prune } from "./shape.js";
import type { EtcdInfo } from "./snapshot.js";

const ALARMS = ["NONE", "NOSPACE", "CORRUPT"];
const ID = /("(?:ID|member_id|memberID|cluster_id|leader)":\s*)("?)([\da-f]+)\2/g;
/** What etcdctl writes to stderr about a member that is down, which `2>&1` puts in the same file. */
const COMPLAINT = /^(?:\{"level":|Error: |Failed to get |Defaulted container ).*$/gm;

const header = { cluster_id: "string", member_id: "string", revision: "number" } as const;

/** One file's part, to be added to what is `known`. Throws on a file that it cannot use. */
export function parseEtcdInfo(part: string, file: string, text: string, known: EtcdInfo): EtcdInfo {
  const json: unknown = JSON.parse(withDecimalIds(text.replace(COMPLAINT, "")));
  const from = (name: keyof NonNullable<EtcdInfo["files"]>): EtcdInfo => ({ files: { ...known.files, [name]: file } });
  if (part === "member_list") return { ...parseMembers(json), ...from("members") };
  if (part === "endpoint_health") return { health: parseHealth(json), ...from("health") };
  if (part === "alarm_list") return { alarms: parseAlarms(json), ...from("alarms") };
  if (part === "endpoint_hashkv") return { hashes: parseHashes(json), ...from("hashes") };
  return { statuses: parseStatuses(json), ...from("statuses") };
}

/** IDs are bare 64-bit numbers, which JSON.parse would round, or with `--hex` hexadecimal text. */
function withDecimalIds(text: string): string {
  const isHex = [...text.matchAll(ID)].some(([, , , id = ""]) => /[a-f]/.test(id));
  return text.replace(ID, (_, key: string, quote: string, id: string) =>
    isHex && quote ? `${key}"${BigInt(`0x${id}`)}"` : `${key}"${id}"`,
  );
}

function parseMembers(json: unknown): EtcdInfo {
  const member = {
    ID: "string",
    name: "string",
    isLearner: "boolean",
    clientURLs: ["string"],
    peerURLs: ["string"],
  } as const;
  const answer = prune(json, { header, members: [member] });
  return {
    clusterId: answer?.header?.cluster_id,
    members: required(answer?.members, "members").map(({ ID = "", name, isLearner, clientURLs, peerURLs }) => ({
      id: ID,
      name: name || undefined,
      learner: isLearner ?? false,
      clientUrls: clientURLs ?? [],
      peerUrls: peerURLs ?? [],
    })),
  };
}

function parseHealth(json: unknown): EtcdInfo["health"] {
  const rows = required(prune(json, [{ endpoint: "string", health: "boolean", error: "string" }]), "endpoints");
  return rows.map(({ endpoint = "", health = false, error }) => ({ endpoint, healthy: health, error }));
}

function parseAlarms(json: unknown): EtcdInfo["alarms"] {
  const { alarms = [] } = required(prune(json, { alarms: [{ memberID: "string", alarm: "string" }] }), "answer");
  return alarms
    .map(({ memberID = "", alarm = "0" }) => ({ memberId: memberID, name: ALARMS[Number(alarm)] ?? alarm }))
    .filter(({ name }) => name !== "NONE");
}

function parseStatuses(json: unknown): EtcdInfo["statuses"] {
  const answer = {
    header,
    version: "string",
    leader: "string",
    raftTerm: "number",
    raftAppliedIndex: "number",
    dbSize: "number",
    dbSizeInUse: "number",
    errors: ["string"],
  } as const;
  const rows = required(prune(json, [{ Endpoint: "string", Status: answer }]), "endpoints");
  return rows.map(({ Endpoint = "", Status = {} }) => ({
    endpoint: Endpoint,
    memberId: Status.header?.member_id,
    clusterId: Status.header?.cluster_id,
    revision: Status.header?.revision,
    version: Status.version,
    leaderId: Status.leader === "0" ? undefined : Status.leader,
    term: Status.raftTerm,
    appliedIndex: Status.raftAppliedIndex,
    size: Status.dbSize === undefined ? undefined : { bytes: Status.dbSize, inUse: Status.dbSizeInUse },
    errors: Status.errors ?? [],
  }));
}

function parseHashes(json: unknown): EtcdInfo["hashes"] {
  const answer = { header, hash: "number", compact_revision: "number", hash_revision: "number" } as const;
  const rows = required(prune(json, [{ Endpoint: "string", HashKV: answer }]), "endpoints");
  return rows.flatMap(({ Endpoint: endpoint = "", HashKV = {} }) => {
    const { header, hash, compact_revision: from = 0, hash_revision: to } = HashKV;
    return hash === undefined
      ? []
      : {
          endpoint,
          memberId: header?.member_id,
          hash,
          range: `${from}..${to ?? ""}`,
          latest: to === undefined ? header?.revision : undefined,
        };
  });
}
