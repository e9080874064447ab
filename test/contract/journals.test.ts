import { expect } from "chai";
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { newFolder, quorumDrill } from "../support/cli.js";
import { findOperation, leftoversOf, openJournal } from "./internals.js";
import { readJson, RUN_FOLDERS, SUITES, unpack } from "./released.js";

/** The operations in the recorded journals that the released `recover` takes back, before it lets go of the lock. */
const TEMPORARY = `cordon skip-drain guard-off touch marker filler probe-csr stop-etcd-member empty-etcd-volume
  earlier-data renewal-csr balancer-service aws-balancer worker-set cut-pod-routes mark-unhealthy`.split(/\s+/);

describe("a released journal", () => {
  for (const suite of SUITES) {
    describe(`of ${suite}, unfinished`, () => {
      const folder = (): string => join(unpack("runs"), `crashed-${suite}`);

      it("takes recover as far as the connection, from the run folder and from $SHARED_DIR", async () => {
        const [copy, shared] = [newFolder(), newFolder()];
        cpSync(join(folder(), "runs/1/journal.json"), join(copy, "runs/1/journal.json"));
        cpSync(join(folder(), "runs/1/journal.json"), join(shared, "quorum-drill-journal.json"));
        const env = { KUBECONFIG: join(copy, "no-kubeconfig"), HOME: copy };
        const [consented, refused] = await Promise.all([
          quorumDrill(["recover", copy, "--confirm", "lab-recorded"], env),
          quorumDrill(["recover", newFolder(), "--confirm", "another"], { ...env, SHARED_DIR: shared }),
        ]);
        expect([consented.code, refused.code]).to.deep.equal([2, 2]);
        expect(consented.stderr).to.match(/^REFUSED .*(KUBECONFIG|KUBE_SSH_)/);
        expect(refused.stderr).to.include("lab-recorded");
      });

      it("has the same changes to take back", () => {
        const { entries, finished } = readJson(folder(), "runs/1/journal.json");
        const left = entries
          .filter(({ op, state }) => TEMPORARY.includes(op) && state !== "undone")
          .map(({ op }) => op);
        expect([finished, left.length > 0]).to.deep.equal([false, true]);
        expect(leftoversOf(openJournal(folder()))).to.have.members([...new Set(left)]);
      });
    });
  }

  // A finished journal also has the operations that come after the crash.
  for (const name of [...SUITES.map((suite) => `crashed-${suite}`), ...RUN_FOLDERS]) {
    it(`in ${name} has only operations that are known, with their arguments`, async () => {
      const folder = join(unpack("runs"), name);
      const recorded = readJson(folder, "runs", readdirSync(join(folder, "runs"))[0]!, "journal.json");
      const { entries } = openJournal(folder).data;
      expect(entries).to.have.length(recorded.entries.length);
      for (const op of new Set(entries.map((entry) => entry.op))) {
        const operation = await findOperation(op);
        expect(operation, op).to.be.an("object");
        for (const { args } of entries.filter((entry) => entry.op === op)) {
          expect(operation!.describe(args), op).not.to.match(/undefined|\[object /);
        }
      }
    });
  }
});
