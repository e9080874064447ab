// Runs the steps of action.yml as a runner does. tar archives in a folder stand for the Actions cache.
import { load } from "js-yaml";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { runInNewContext } from "node:vm";
import { packagePath } from "../../lib/support/package-root.js";
import { newFolder, start, type Env } from "./cli.js";

export const action = load(readFileSync(packagePath("action.yml"), "utf8"));

const outputsIn = (text: string) =>
  Object.fromEntries(
    [...text.matchAll(/^([\w-]+)(?:=(.*)|<<(\w+)\n([^]*?)\n\3)$/gm)].map(([, name, line, , lines]) => [
      name,
      line ?? lines,
    ]),
  );

function useCache(uses: string, { path, key, "restore-keys": prefix }, store: string) {
  if (uses.includes("/save@")) {
    // Left unquoted, the paths are patterns, as they are for the real action.
    execFileSync("bash", ["-O", "nullglob", "-c", 'tar -cPf "$0" $1', join(store, key), path]);
    return {};
  }
  const found = readdirSync(store).find((name) => name.startsWith(prefix));
  if (found) execFileSync("tar", ["-xPf", join(store, found)]);
  return { "cache-matched-key": found };
}

export async function runAction(given: Record<string, string>, env: Env = {}, store = newFolder(), cwd = newFolder()) {
  const defaults = Object.entries(action.inputs).map(([name, input]) => [name, input.default]);
  const inputs = { ...Object.fromEntries(defaults), ...given };
  // Never "github-hosted", under which a step changes a setting of the machine.
  const context = { inputs, runner: { os: "Linux", environment: "self-hosted" }, steps: {} };
  const valueOf = (path: string) => path.split(".").reduce((value, name) => value?.[name], context) ?? "";
  const filled = (text: string) => text.replace(/\$\{\{ (\S+) }}/g, (_, path) => valueOf(path));
  const allFilled = (fields = {}) => Object.fromEntries(Object.entries(fields).map(([n, text]) => [n, filled(text)]));
  let [code, log] = [0, ""];
  function isDue(condition = "true") {
    const script = condition
      .replace(/^\$\{\{(.*)}}$/, "$1")
      .replace(/\b(inputs|runner|steps)\.[\w.-]+/g, (path) => JSON.stringify(valueOf(path)));
    const survivesFailure = /(always|cancelled)\(\)/.test(script);
    return (code === 0 || survivesFailure) && runInNewContext(script, { always: () => true, cancelled: () => false });
  }

  const temp = newFolder();
  const files = { GITHUB_OUTPUT: join(temp, "output"), GITHUB_STEP_SUMMARY: join(temp, "summary") };
  const runner = { ...files, GITHUB_ACTION_PATH: packagePath(), RUNNER_TEMP: temp, RUNNER_ARCH: "X64", CI: "true" };
  writeFileSync(files.GITHUB_STEP_SUMMARY, "");
  const ran: string[] = [];
  for (const step of action.runs.steps) {
    if (!isDue(step.if)) continue;
    ran.push(step.name);
    if (step.uses) {
      context.steps[step.id] = { outputs: useCache(step.uses, allFilled(step.with), store) };
      continue;
    }
    writeFileSync(files.GITHUB_OUTPUT, "");
    const bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.run];
    const folder = resolve(cwd, filled(step["working-directory"] ?? "."));
    const ended = await start(bash, { ...runner, ...env, ...allFilled(step.env) }, folder).ended;
    code ||= ended.code ?? 1;
    log += ended.all;
    context.steps[step.id] = { outputs: outputsIn(readFileSync(files.GITHUB_OUTPUT, "utf8")) };
  }
  const outputs = Object.fromEntries(Object.entries(action.outputs).map(([name, { value }]) => [name, filled(value)]));
  return { code, log, ran, outputs, summary: readFileSync(files.GITHUB_STEP_SUMMARY, "utf8") };
}
