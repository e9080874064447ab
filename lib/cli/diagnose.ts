import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { SCENARIOS } from "../config/scenario.js";
import { diagnose as judge } from "../diagnosis/diagnose.js";
import { EXIT } from "../engine/outcome.js";
import { renderDiagnosis } from "../report/terminal.js";
import { readSnapshot } from "../snapshot/read.js";
import { absolutePath } from "../support/absolute-path.js";
import { messageOf, RefusedError } from "../support/errors.js";
import type { Command } from "./command.js";

export const diagnose: Command = async ({ args: [source = ""], settings, output, signal }) => {
  const [html, strictWatches] = [settings.text("html"), settings.switch("strict-watches")];
  const [snapshot] = await Promise.all([
    readSnapshot(source, { signal }),
    ...SCENARIOS.map(async ({ diagnosis }) => diagnosis?.()),
  ]);
  const diagnosis = judge(snapshot, { strictWatches });
  output.text(renderDiagnosis(diagnosis, output.style));

  if (html !== undefined) {
    const [{ diagnosisHtml }, { timelineOf }] = await Promise.all([
      import("../report/html.js"),
      import("../diagnosis/timeline.js"),
    ]);
    const page = diagnosisHtml({
      diagnosis,
      source,
      timeline: timelineOf(snapshot),
      revisions: snapshot.drill?.revisions,
    });
    const file = absolutePath(html);
    await mkdir(dirname(file), { recursive: true })
      .then(() => writeFile(file, page))
      .catch((error: unknown) => {
        throw new RefusedError(
          `${settings.cite("html")} cannot be written: ${messageOf(error)}`,
          "Name a file in a folder that you can write to.",
        );
      });
  }
  const missing = diagnosis.checks.filter(({ status }) => status === "unknown").flatMap(({ saw }) => saw);
  const error = { kind: "no-verdict", message: `evidence is missing: ${[...new Set(missing)].join("; ")}` };
  output.document(diagnosis.verdict === "unknown" ? { ...diagnosis, error } : diagnosis);
  return EXIT[diagnosis.verdict];
};
