import { expect } from "chai";
import { formatDuration, parseDuration } from "../../../lib/support/duration.js";
import { DeadlineError } from "../../../lib/support/errors.js";
import { identify, isAlive } from "../../../lib/support/process-identity.js";
import { notYet, sleep, waitFor, withDeadline } from "../../../lib/support/wait.js";
import { rejection } from "../../support/rejection.js";

const never = () => new Promise(() => undefined);

describe("waiting", () => {
  it("ends at the deadline even if the work ignores its signal", async () => {
    expect((await rejection(withDeadline({ what: "Godot", timeoutMs: 5 }, never), DeadlineError)).message).to.include(
      "waiting for Godot",
    );
  });

  it("says what it last saw", async () => {
    const error = await rejection(
      waitFor({ what: "x", timeoutMs: 20, intervalMs: 1 }, () => notYet("1 of 3")),
      DeadlineError,
    );
    expect(error.message).to.include("last saw: 1 of 3");
  });

  it("is cancelled with the canceller's own reason", async () => {
    const [aborter, reason] = [new AbortController(), new RangeError("stop")];
    const waits = [
      sleep(1e6, aborter.signal),
      waitFor({ what: "x", timeoutMs: 1e6, intervalMs: 1, signal: aborter.signal }, never),
    ];
    aborter.abort(reason);
    for (const error of await Promise.all(waits.map((wait) => rejection(wait, RangeError)))) {
      expect(error).to.equal(reason);
    }
  });
});

describe("durations", () => {
  it("reads and writes them as Go does", () => {
    expect(["90m", "1h30m", "1.5s", "250ms", "0"].map(parseDuration)).to.deep.equal([
      5_400_000, 5_400_000, 1500, 250, 0,
    ]);
    expect(["", "90", "m", "-1s", "1d"].map(parseDuration)).to.deep.equal(Array(5).fill(undefined));
    expect([0, 1500, 59_990, 5_400_000].map(formatDuration)).to.deep.equal(["0s", "1.5s", "1m", "1h30m"]);
  });
});

describe("a process's identity", () => {
  it("is not taken over by a later process with the same ID, or by one on another machine", () => {
    const me = identify(process.pid);
    expect(isAlive(me)).to.equal(true);
    expect(isAlive({ ...me, start: "another boot/1" })).to.equal(false);
    expect(isAlive({ host: "elsewhere", pid: process.pid })).to.equal(false);
  });
});
