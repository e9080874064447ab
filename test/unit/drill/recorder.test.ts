import { setImmediate as tick } from "node:timers/promises";
import { expect } from "chai";
import { Recorder } from "../../../lib/engine/recorder.js";
import { rejection } from "../../support/rejection.js";

describe("steps inside and beside each other", () => {
  let recorder: Recorder;
  let reported: string[];
  beforeEach(() => {
    reported = [];
    recorder = new Recorder((event) => event.type === "step-progress" && reported.push(event.text));
  });
  const notes = (): object => Object.fromEntries(recorder.steps.map(({ name, detail }) => [name, detail]));
  const failWith = (message: string) => (): never => {
    throw new Error(message);
  };

  it("keep their own notes", async () => {
    const { step, note } = recorder;
    await step("outer", async () => {
      note("of outer");
      await step("silent", () => step("inner", () => note("of inner")));
    });
    expect(notes()).to.eql({ outer: "of outer", silent: undefined, inner: "of inner" });
  });

  it("keep their own notes when they run at once", async () => {
    const { step, note } = recorder;
    const work = async (name: string): Promise<void> => {
      await tick();
      note(`of ${name}`);
      await tick();
    };
    await Promise.all(["a", "b"].map((name) => step(name, () => work(name))));
    expect(notes()).to.eql({ a: "of a", b: "of b" });
  });

  it("blame the innermost step that threw the error", async () => {
    const { step } = recorder;
    const blamedFor = async (work: () => Promise<unknown>): Promise<string | undefined> =>
      recorder.stepOf(await rejection(step("outer", work), Error));
    expect(await blamedFor(() => step("inner", failWith("own")))).to.equal("inner");
    expect(await blamedFor(() => step("inner", () => tick()).then(failWith("later")))).to.equal("outer");
    expect(await blamedFor(() => step("inner", failWith("caught")).catch(failWith("another")))).to.equal("outer");
    expect(await blamedFor(() => step("inner", failWith("own")).finally(() => step("tidy", () => tick())))).to.equal(
      "inner",
    );
    expect(recorder.stepOf(new Error("outside any step"))).to.equal(undefined);
  });

  it("blame the running step for an interruption", async () => {
    await recorder.step("outer", async () => {
      await recorder.step("inner", () => tick());
      expect(recorder.stepOf(new Error("SIGINT"))).to.equal("outer");
    });
  });

  it("each say what they wait for, even in the same words", async () => {
    await recorder.step("outer", async () => {
      recorder.report("the API");
      await recorder.step("inner", () => [recorder.report("the API"), recorder.report("the API")]);
    });
    expect(reported).to.eql(["the API", "the API"]);
  });
});
