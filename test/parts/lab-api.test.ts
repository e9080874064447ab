import { expect } from "chai";
import { Api } from "../../lib/lab/shared/api.js";
import { Relay } from "../../lib/lab/shared/relay.js";
import { codeOf } from "../../lib/support/errors.js";
import { startApiServer, type ApiServer } from "../support/api-server.js";
import { freePort, suiteFolder, until } from "../support/loopback.js";

describe("the API client of the lab's components", () => {
  const folder = suiteFolder();
  let server: ApiServer;
  const relay = new Relay(() => ({ host: "127.0.0.1", port: server.port }));

  before(async () => {
    server = await startApiServer(folder());
  });
  after(async () => {
    relay.refuse();
    relay.drop();
    await server?.stop();
  });

  it("is refused a watch once the address closes, though an idle connection has yet to be cut", async () => {
    const port = await freePort();
    relay.listen("127.0.0.1", port);
    const api = new Api({ host: "127.0.0.1", port, ca: server.serving.cert, token: server.adminToken });
    await until("the API server to be ready", () => api.send("GET", "/readyz").then(Boolean, () => false));

    relay.refuse();
    expect(await api.list("/api/v1/nodes"), "a read over the idle connection").to.deep.equal([]);
    const outcome = await api.watch("/api/v1/nodes", { timeoutSeconds: "5" }).then(() => "accepted", codeOf);
    expect(outcome).to.equal("ECONNREFUSED");
  });
});
