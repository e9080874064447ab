import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isIPv6 } from "node:net";
import { isAbsolute, resolve } from "node:path";
import type { AnyAuthMethod, ParsedKey } from "ssh2";
import { RefusedError } from "../support/errors.js";
import { expandHome, fileProblem, readSetting, type Setting } from "./environment.js";
import { KnownHosts } from "./known-hosts.js";
import { type KeyProblem, parsePrivateKey } from "./ssh-key.js";

export interface Bastion {
  host: string;
  port: number;
  user: string;
}

export interface SshSettings {
  user: string;
  /** The variable that `user` came from. */
  userVariable: string;
  bastion?: Bastion;
  knownHosts?: KnownHosts;
  /** What a login offers, and the variables that chose it, in words. */
  identity: string;
  /** A function, so that settings that are logged or saved give away no key. */
  authMethods(username: string): AnyAuthMethod[];
}

interface KeyFile {
  path: string;
  /** The variable that names it, or that would. */
  variable: string;
  isDefault: boolean;
}

/** As in the Kubernetes e2e framework, which looks for these files in ~/.ssh. */
const PROVIDER_KEYS = [
  {
    providers: ["gce", "gcp", "gke", "kubemark"],
    variables: ["GCE_SSH_KEY", "GCE_SSH_PRIVATE_KEY_FILE"],
    file: "google_compute_engine",
  },
  { providers: ["aws", "eks"], variables: ["AWS_SSH_KEY"], file: "kube_aws_rsa" },
  { providers: ["local", "vsphere"], variables: ["LOCAL_SSH_KEY"], file: "id_rsa" },
  { providers: ["skeleton", "none", ""], variables: ["KUBE_SSH_KEY"], file: "id_rsa" },
  { providers: ["azure"], variables: ["AZURE_SSH_KEY"], file: "id_rsa" },
];

const SET_A_KEY = "Set KUBE_SSH_KEY_PATH to the private key that the masters accept, or SSH_AUTH_SOCK to an ssh-agent.";
const KEY_PROBLEMS: Record<KeyProblem, [problem: string, remedy: string]> = {
  public: ["holds a public key", "Name the private key, usually the same path without .pub."],
  "needs-passphrase": [
    "is encrypted, and KUBE_SSH_KEY_PASSPHRASE is not set",
    "Set KUBE_SSH_KEY_PASSPHRASE, or add the key to an ssh-agent and set SSH_AUTH_SOCK.",
  ],
  "wrong-passphrase": ["cannot be decrypted with KUBE_SSH_KEY_PASSPHRASE", "Correct KUBE_SSH_KEY_PASSPHRASE."],
  unreadable: [
    "holds no usable private key",
    "Use an RSA, ECDSA or Ed25519 key in OpenSSH, PEM or PKCS#8 form. A hardware key works through ssh-agent.",
  ],
};

/** Reads and checks every SSH setting. It contacts nothing. */
export async function loadSshSettings(
  env: NodeJS.ProcessEnv,
  { provider = "" }: { provider?: string } = {},
): Promise<SshSettings> {
  const user = readSetting(env, "KUBE_SSH_USER", "USER");
  if (!user || /\s/.test(user.value)) {
    throw new RefusedError(
      user
        ? `${user.variable}=${JSON.stringify(user.value)} is not a user name`
        : "KUBE_SSH_USER is not set, and neither is USER",
      "Set KUBE_SSH_USER to the user on the masters, which is core on OpenShift.",
    );
  }
  const bastionSetting = readSetting(env, "KUBE_SSH_BASTION");
  const bastion = bastionSetting && parseBastion(bastionSetting.value, user.value);

  const agentSetting = readSetting(env, "SSH_AUTH_SOCK");
  const agentPath = agentSetting && expandHome(env, agentSetting);
  const agent = agentPath && existsSync(agentPath) ? agentPath : undefined;
  const file = chooseKeyFile(env, provider.trim().toLowerCase());
  const key = file && (await loadKey(env, file, agent !== undefined));
  if (!key && !agent) {
    const noFile = file ? `nor ${file.variable}, and ${file.path} does not exist` : "and there is no default key";
    const noAgent = agentPath ? `; SSH_AUTH_SOCK=${agentPath} does not exist` : "";
    throw new RefusedError(`no SSH key: KUBE_SSH_KEY_PATH is not set, ${noFile}${noAgent}`, SET_A_KEY);
  }

  return {
    user: user.value,
    userVariable: user.variable,
    bastion,
    knownHosts: await loadKnownHosts(env),
    identity: [key && `the key ${label(file)}`, agent && "the agent's keys (SSH_AUTH_SOCK)"]
      .filter(Boolean)
      .join(" and "),
    authMethods: (username) => [
      ...(key ? [{ type: "publickey", username, key } as const] : []),
      ...(agent ? [{ type: "agent", username, agent } as const] : []),
    ],
  };
}

/** `[user@]host[:port]`. An IPv6 address needs brackets only beside a port. */
export function parseBastion(value: string, defaultUser: string): Bastion {
  const refuse = (problem: string): RefusedError =>
    new RefusedError(
      `KUBE_SSH_BASTION=${JSON.stringify(value.replace(/:[^/@]*@/, ":…@"))} ${problem}`,
      "Write it as [user@]host[:port], or unset it to reach the masters directly. " +
        "The host comes out empty when a script reads a load balancer that has no address yet.",
    );
  const at = value.lastIndexOf("@");
  const [user, address] = [at < 0 ? defaultUser : value.slice(0, at), value.slice(at + 1)];
  if (!/^[^\s:/]+$/.test(user)) throw refuse("has no valid user before the @");
  if (isIPv6(address)) return { host: address, port: 22, user };

  const [, bracketed, plain, port = "22"] = /^(?:\[(.*)\]|([\w.-]*))(?::(\d*))?$/.exec(address) ?? [];
  const host = bracketed ?? plain;
  if (host === "") throw refuse("has no host");
  if (host === undefined || (bracketed && !isIPv6(bracketed))) throw refuse("is not a host and a port");
  if (Number(port) < 1 || Number(port) > 65535) throw refuse("has no port between 1 and 65535");
  return { host, port: Number(port), user };
}

const label = ({ path, variable, isDefault }: KeyFile): string =>
  `${path} (${isDefault ? "the default of " : ""}${variable})`;

function chooseKeyFile(env: NodeJS.ProcessEnv, provider: string): KeyFile | undefined {
  const explicit = readSetting(env, "KUBE_SSH_KEY_PATH");
  if (explicit) return { path: keyPath(env, explicit), variable: explicit.variable, isDefault: false };

  const rule = PROVIDER_KEYS.find(({ providers }) => providers.includes(provider));
  if (!rule) return undefined;
  const named = readSetting(env, ...rule.variables);
  if (!named && !readSetting(env, "HOME")) return undefined;
  const { variable, value } = named ?? { variable: rule.variables.join(" or "), value: rule.file };
  const path = keyPath(env, { variable, value });
  const anchored = isAbsolute(path) ? path : resolve(expandHome(env, { variable, value: "~/.ssh" }), path);
  return { path: anchored, variable, isDefault: !named };
}

function keyPath(env: NodeJS.ProcessEnv, setting: Setting): string {
  // Messages quote the path, so a key pasted in its place, plain or in base64, must stop here.
  if (/PRIVATE KEY|^LS0tLS1CRUdJT|\n/.test(setting.value)) {
    throw new RefusedError(
      `${setting.variable} holds a key itself, not the path of one`,
      `Write the key to a file and set ${setting.variable} to its path.`,
    );
  }
  return expandHome(env, setting);
}

async function loadKey(env: NodeJS.ProcessEnv, file: KeyFile, hasAgent: boolean): Promise<ParsedKey | undefined> {
  if (file.isDefault && !existsSync(file.path)) return undefined;
  const text = await readFile(file.path, "utf8").catch((error: unknown) => {
    throw new RefusedError(`the SSH key ${label(file)} ${fileProblem(error)}`, SET_A_KEY);
  });

  // Blanks around a passphrase may be stray, or may be part of it.
  const passphrase = env.KUBE_SSH_KEY_PASSPHRASE || undefined;
  let key = parsePrivateKey(text, passphrase?.trim());
  if (key === "wrong-passphrase" && passphrase !== passphrase?.trim()) {
    key = parsePrivateKey(text, passphrase?.replace(/\r?\n$/, ""));
  }
  if (typeof key !== "string") return key;
  if (hasAgent && (key === "needs-passphrase" || file.isDefault)) return undefined;
  const [problem, remedy] = KEY_PROBLEMS[key];
  throw new RefusedError(`the SSH key ${label(file)} ${problem}`, remedy);
}

async function loadKnownHosts(env: NodeJS.ProcessEnv): Promise<KnownHosts | undefined> {
  const setting = readSetting(env, "KUBE_SSH_KNOWN_HOSTS");
  if (!setting) return undefined;
  const path = expandHome(env, setting);
  const refuse = (problem: string): RefusedError =>
    new RefusedError(
      `KUBE_SSH_KNOWN_HOSTS=${path} ${problem}`,
      "Name a known_hosts file that lists the bastion and the masters, or unset it to pin keys on first use.",
    );
  const text = await readFile(path, "utf8").catch((error: unknown) => {
    throw refuse(fileProblem(error));
  });
  const knownHosts = new KnownHosts(path, text);
  if (knownHosts.isEmpty) throw refuse("lists no host key");
  return knownHosts;
}
