import { expect } from "chai";
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { Relay } from "../../../lib/lab/shared/relay.js";
import { freePort, listen } from "../../support/loopback.js";

/** What a relay to this port reports about one connection, by the time that its client is cut off. */
async function reportOn(port: number) {
  const reports: boolean[] = [];
  const relay = new Relay(
    () => ({ host: "127.0.0.1", port }),
    (wasReached) => reports.push(wasReached),
  );
  const door = createServer(relay.accept);
  const client = connect(await listen(door), "127.0.0.1").on("error", () => undefined);
  client.resume().write("hello");
  await new Promise((resolve) => client.on("close", resolve));
  await once(door.close(), "close");
  return reports;
}

// A host's API address refuses every pod for up to a second once its backend counts as not reached.
describe("the lab's relay", () => {
  const endings = { closes: (one: Socket) => one.end(), resets: (one: Socket) => one.resetAndDestroy() };
  for (const [verb, end] of Object.entries(endings)) {
    it(`has reached a backend that ${verb} a connection`, async () => {
      const backend = createServer((socket) => socket.once("data", () => end(socket)));
      const reports = await reportOn(await listen(backend)).finally(() => backend.close());
      expect(reports).to.eql([true]);
    });
  }

  it("has not reached one that does not listen", async () => {
    expect(await reportOn(await freePort())).to.eql([false]);
  });
});
