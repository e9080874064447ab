import { expect } from "chai";
import { proxyFromEnvironment } from "../../../lib/access/proxy.js";
import { RefusedError } from "../../../lib/support/errors.js";

describe("proxyFromEnvironment", () => {
  const API = new URL("https://api.example.com:6443");

  const cases: [server: string, noProxy: string, proxied: boolean][] = [
    ["api.example.com", "", true],
    ["api.example.com", "*", false],
    ["api.example.com", "other.org, Example.COM\n", false],
    ["example.com", "example.com", false],
    ["example.com", ".example.com", true],
    ["api.example.com", "*.example.com", false],
    ["badexample.com", "example.com,,", true],
    ["api.example.com:6443", "api.example.com:6443", false],
    ["api.example.com", "api.example.com:6443", true],
    ["api.example.com", "api.example.com:443", false],
    ["10.0.3.4", "10.0.0.0/16", false],
    ["10.1.3.4", "10.0.0.0/16,3.4,10.0.0.0/99,10.0.0.0/", true],
    ["[fd00::5]:6443", "fd00::/8", false],
    ["[fd00::5]:6443", "[fd00::5]:6443", false],
    ["127.0.0.2:6443", "", false],
    ["localhost:6443", "", false],
    ["[::1]", "", false],
  ];
  for (const [server, noProxy, proxied] of cases) {
    it(`${proxied ? "proxies" : "spares"} ${server} with no_proxy=${JSON.stringify(noProxy)}`, () => {
      const proxy = proxyFromEnvironment(
        { https_proxy: "proxy:3128", no_proxy: noProxy },
        new URL(`https://${server}`),
      );
      expect(proxy?.url.href).to.equal(proxied ? "http://proxy:3128/" : undefined);
    });
  }

  it("prefers upper case unless it is empty, and keeps HTTP_PROXY for http", () => {
    expect(proxyFromEnvironment({ HTTPS_PROXY: "a", https_proxy: "b" }, API)?.url.host).to.equal("a");
    expect(proxyFromEnvironment({ HTTPS_PROXY: " ", https_proxy: "b" }, API)?.url.host).to.equal("b");
    expect(proxyFromEnvironment({ HTTP_PROXY: "a" }, API)).to.equal(undefined);
  });

  it("refuses a bad value without quoting it", () => {
    const choose = (): unknown => proxyFromEnvironment({ HTTPS_PROXY: "ftp://me:hunter2@proxy" }, API);
    expect(choose).to.throw(RefusedError, /^HTTPS_PROXY is not the address of a proxy$/);
  });
});
