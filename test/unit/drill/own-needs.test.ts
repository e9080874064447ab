import { expect } from "chai";
import { defineFault, needs, option, randomFaults, RefusedError } from "../../../lib/index.js";

describe("a suite's own declaration is refused", () => {
  const flag = (name: string) => option.text(name, { help: "any" });
  const advice = { inference: "any", remedy: "true" };
  const cases: [object, string][] = [
    [{ name: "My suite" }, '"My suite" cannot name'],
    [{ name: undefined }, "cannot name"],
    [{ name: "all" }, "already a suite named all"],
    [{ name: "csr-race" }, "already a suite named csr-race"],
    [{ harm: " " }, "does not say what harm"],
    [{ options: [flag("seed")] }, "--seed is taken"],
    [{ options: [flag("lab-size")] }, "--lab-size is taken"],
    [{ options: [flag("size"), flag("size")] }, "--size is taken"],
    [{ options: [flag("schedule")], basedOn: randomFaults }, "--schedule is taken"],
    [{ causes: { "write-lost": advice } }, "write-lost is a built-in cause"],
    [{ causes: { "<b>": advice } }, '"<b>" cannot name'],
  ];
  for (const [changes, message] of cases) {
    it(`with ${message}`, () => {
      expect(() => needs({ name: "mine", harm: "harms", ...changes })).to.throw(RefusedError, message);
    });
  }

  it("with a fault whose name is taken", () => {
    expect(() => defineFault({ name: "pause", draw: () => ({}), inject: async () => {} })).to.throw(
      RefusedError,
      "cannot name a fault",
    );
  });
});
