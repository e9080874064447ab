import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { junitFile } from "../../lib/report/file-names.js";
import { drill, quorumDrill } from "../support/cli.js";
import { controllers, outcomesOf } from "../support/controllers.js";

describe("several controllers of a team, with no --touch", () => {
  it("each get a verdict, a remedy, a JUnit case and a lane for each pod", async () => {
    const team = controllers({
      db: { kind: "StatefulSet", args: ["--poll", "--selector=tier in (gold)"] },
      elected: { replicas: 2, args: ["--lease=elected"] },
      watchdog: { args: ["--relist-on=rewind"] },
      web: { args: [] },
    });
    // The restore alone takes the API away for about as long as the leader waits, and a leader that stays is stale.
    const { run, result, folder, text } = await drill(1, `${team} --outage 2s`);
    expect(outcomesOf(run)).to.eql({ db: "stale", elected: "recovered", watchdog: "recovered", web: "stale" });
    expect(text).to.include("revision-rewound in greeter/db and greeter/web");
    expect(run.findings.map(({ remedy }) => remedy)).to.eql([
      "oc -n greeter rollout restart statefulset/db",
      "oc -n greeter rollout restart deployment/web",
    ]);
    // No Greeting had the label, so the drill made one to touch.
    expect(run.findings[0].subjects.slice(1).map((name) => name.split("-").at(-1))).to.eql(["touched", "removed"]);
    expect(run.workloads[1].pods.map(({ fate }) => fate)).to.have.members(["exited", "untouched"]);
    expect(run.workloads[1].pods.filter(({ leads }) => leads)).to.have.length(1);

    const lanes = run.timeline.intervals.filter(({ kind }) => kind === "pod").map(({ subject }) => subject);
    expect([...new Set(lanes)]).to.have.members(run.workloads.flatMap(({ pods }) => pods.map(({ name }) => name)));
    const junit = readFileSync(join(folder, junitFile(result.startedAt)), "utf8");
    expect(junit).to.match(
      /StatefulSet greeter\/db"[^>]*><failure message="the pod db-0 resumed its watch of greetings/,
    );
    expect(junit).to.match(/Deployment greeter\/elected"[^>]*><system-out>[^<]*exited by itself/);

    const { stdout } = await quorumDrill(["diagnose", join(folder, run.snapshots.after), "--strict-watches", "--json"]);
    expect(JSON.parse(stdout).findings).to.eql(run.findings);
  });
});
