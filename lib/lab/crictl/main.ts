// The lab's crictl, for a machine that has no real one. It refuses any command or flag that it does not know.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { messageOf } from "../../support/errors.js";
import { asJson, logEntries, matches, namespaceOf, shortId, table } from "./listing.js";
import * as runtime from "./runtime.js";

type Subcommand = (args: string[]) => Promise<void>;

const print = (text: string | Buffer): void => void process.stdout.write(text);
const lines = (values: string[]): string => values.map((value) => `${value}\n`).join("");
const ageOf = ({ createdAtMs }: runtime.Listed): string =>
  `${Math.round((Date.now() - createdAtMs) / 1000)} seconds ago`;

const TEXT = { type: "string" } as const;
const OUTPUT = { type: "string", short: "o" } as const;
const QUIET = { type: "boolean", short: "q" } as const;
const LIST_OPTIONS = {
  id: TEXT,
  name: TEXT,
  namespace: TEXT,
  label: { type: "string", multiple: true },
  state: { type: "string", short: "s" },
  quiet: QUIET,
  latest: { type: "boolean", short: "l" },
} as const;

const ps: Subcommand = async (args) => {
  const more = { all: { type: "boolean", short: "a" }, pod: { type: "string", short: "p" }, output: OUTPUT } as const;
  const { values } = parseArgs({ args, options: { ...LIST_OPTIONS, ...more } });
  const state = values.state ?? (values.all ? undefined : "running");
  const found = (await runtime.listContainers())
    .filter((one) => matches(one, { ...values, state }) && one.podId.startsWith(values.pod ?? ""))
    .slice(0, values.latest ? 1 : undefined);
  if (values.quiet) return print(lines(found.map(({ id }) => id)));
  if (values.output === "json") return print(lines([JSON.stringify({ containers: found.map(asJson) }, null, 2)]));
  if ((values.output ?? "table") !== "table") throw new Error("the lab's crictl prints a table or JSON");
  const rows = found.map((one) => [
    ...[shortId(one.id), shortId(one.imageId), ageOf(one), one.state, one.name, String(one.attempt)],
    ...[shortId(one.podId), one.labels["io.kubernetes.pod.name"] ?? "", namespaceOf(one)],
  ]);
  print(table([["CONTAINER", "IMAGE", "CREATED", "STATE", "NAME", "ATTEMPT", "POD ID", "POD", "NAMESPACE"], ...rows]));
};

const pods: Subcommand = async (args) => {
  const { values } = parseArgs({ args, options: LIST_OPTIONS });
  const found = (await runtime.listPods())
    .filter((one) => matches(one, values))
    .slice(0, values.latest ? 1 : undefined);
  if (values.quiet) return print(lines(found.map(({ id }) => id)));
  const rows = found.map((one) => [
    shortId(one.id),
    ageOf(one),
    one.state,
    one.name,
    namespaceOf(one),
    String(one.attempt),
  ]);
  print(table([["POD ID", "CREATED", "STATE", "NAME", "NAMESPACE", "ATTEMPT"], ...rows]));
};

const images: Subcommand = async (args) => {
  const { values } = parseArgs({ args, options: { quiet: QUIET } });
  const found = await runtime.listImages();
  if (values.quiet) return print(lines(found.map(({ id }) => id)));
  const rows = found.flatMap(({ id, tags, size }) =>
    tags.map((tag) => [...tag.split(/:(?=[^:]*$)/), shortId(id), `${(size / 1000).toFixed(1)}kB`]),
  );
  print(table([["IMAGE", "TAG", "IMAGE ID", "SIZE"], ...rows.sort()]));
};

const inspect: Subcommand = async (args) => {
  const options = { output: OUTPUT, template: TEXT };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const { output = "json", template = "" } = values;
  const path = /^\{\{\s*\.([\w.]+)\s*\}\}$/.exec(template)?.[1];
  if (output !== "json" && !(output === "go-template" && path)) {
    throw new Error("the lab's crictl prints JSON, or a template of one field such as {{.info.pid}}");
  }
  for (const id of required(positionals)) {
    let value: unknown = await runtime.inspectContainer(id);
    for (const key of path?.split(".") ?? []) value = (value as Record<string, unknown> | undefined)?.[key];
    print(`${typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "<no value>")}\n`);
  }
};

/** It takes -i and -t, but the command gets neither input nor a terminal. */
const exec: Subcommand = async (args) => {
  const [id = "", ...command] = args.slice(args.findIndex((word) => !/^-[its]+$/.test(word)));
  if (id.startsWith("-") || command.length === 0)
    throw new Error("the lab's crictl knows only: exec <id> <command...>");
  const { stdout, stderr, code } = await runtime.execute(id, command);
  print(stdout);
  process.stderr.write(stderr);
  if (code !== 0) throw new Error(`execing command in container: command terminated with exit code ${code}`);
};

const logs: Subcommand = async (args) => {
  const { values, positionals } = parseArgs({ args, options: { tail: TEXT }, allowPositionals: true });
  const { status } = await runtime.inspectContainer(required(positionals)[0] ?? "");
  const entries = logEntries(readFileSync(status.logPath, "utf8"));
  const first = values.tail === undefined || Number(values.tail) < 0 ? 0 : entries.length - Number(values.tail);
  for (const { stream, text } of entries.slice(Math.max(0, first))) process[stream].write(text);
};

const stop: Subcommand = (args) => {
  const options = { timeout: { type: "string", short: "t", default: "0" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (!/^\d+$/.test(values.timeout)) throw new Error(`the timeout "${values.timeout}" is not a number of seconds`);
  return eachOf(positionals, (id) => runtime.stopContainer(id, Number(values.timeout)));
};

const onEach =
  (act: (id: string) => Promise<unknown>): Subcommand =>
  (args) =>
    eachOf(parseArgs({ args, allowPositionals: true }).positionals, act);

/** All at once. One that fails does not hold back the others. */
async function eachOf(ids: string[], act: (id: string) => Promise<unknown>): Promise<void> {
  const outcomes = await Promise.allSettled(required(ids).map((id) => act(id).then(() => print(`${id}\n`))));
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

function required(ids: string[]): string[] {
  if (ids.length === 0) throw new Error("ID cannot be empty");
  return ids;
}

const COMMANDS = new Map(
  Object.entries({
    ps,
    pods,
    images,
    inspect,
    exec,
    logs,
    stop,
    rm: onEach(runtime.removeContainer),
    stopp: onEach(runtime.stopPod),
    rmp: onEach(runtime.removePod),
  }),
);

async function main([name = "", ...args]: string[]): Promise<void> {
  // A login owns the socket, where on a real host it would not.
  if (process.getuid?.() !== 0) throw new Error("connect to the runtime: permission denied");
  const command = COMMANDS.get(name);
  if (!command) throw new Error(`the lab's crictl knows only ${[...COMMANDS.keys()].join(", ")}`);
  await command(args);
}

// A reader such as `head` may leave early.
process.stdout.on("error", () => process.exit(1));
main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`crictl: ${messageOf(error)}`);
  process.exitCode = 1;
});
