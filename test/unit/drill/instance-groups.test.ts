import { expect } from "chai";
import { readConfigs } from "../../../lib/config/config.js";
import { instanceGroupWarnings, requireOneRunOnOldGcp } from "../../../lib/scenarios/quorum-restore/fit.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { flagsOf, settingsOf } from "../config/settings.js";

function preflightOf(flags: string, version: string, platform = "gcp") {
  const [config] = readConfigs(settingsOf(flagsOf(flags), { KUBECONFIG: "/k" }), ["quorum-restore"]);
  const facts = { distribution: "openshift", platform, version };
  requireOneRunOnOldGcp({ config, facts }, config.plans[0]);
  return instanceGroupWarnings(facts, config.plans[0]);
}

describe("an OpenShift on GCP whose new masters join no instance group", () => {
  it("gets one run, with a warning", () => {
    expect(preflightOf("--target cluster --repeat 1", "4.11.59").join()).to.include("joins no instance group");
  });

  for (const flags of ["--repeat 2", "--until-failure", "--minimize", "--approver on-survivor,off-survivor"]) {
    it(`is refused ${flags}`, () => {
      expect(() => preflightOf(`--target cluster ${flags}`, "4.8.2")).to.throw(RefusedError, "a second run");
    });
  }

  it("is not a later version, another cloud, hosts that rejoin, or a fresh lab for each run", () => {
    expect(preflightOf("--target cluster --repeat 2", "4.13.0")).to.eql([]);
    expect(preflightOf("--target cluster --repeat 2", "4.8.2", "aws")).to.eql([]);
    expect(preflightOf("--target cluster --repeat 2 --kill stop-services", "4.8.2")).to.eql([]);
    expect(() => preflightOf("--target lab --repeat 2", "4.8.2")).not.to.throw();
  });
});
