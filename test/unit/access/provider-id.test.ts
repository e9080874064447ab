import { expect } from "chai";
import { parseProviderId } from "../../../lib/access/ec2.js";

describe("parseProviderId", () => {
  const regions = {
    "us-east-1a": "us-east-1",
    "ap-southeast-2c": "ap-southeast-2",
    "us-gov-west-1b": "us-gov-west-1",
    "us-isob-east-1a": "us-isob-east-1",
    "cn-northwest-1a": "cn-northwest-1",
    "eusc-de-east-1a": "eusc-de-east-1",
    "us-west-2-lax-1a": "us-west-2",
    "us-east-1-wl1-bos-wlz-1": "us-east-1",
  };
  for (const [zone, region] of Object.entries(regions)) {
    it(`puts ${zone} in ${region}`, () => {
      expect(parseProviderId(`aws:///${zone}/i-0abc123`)).to.eql({ zone, region, instanceId: "i-0abc123" });
    });
  }

  for (const other of [undefined, "", "gce://project/us-east1-b/master-0", "aws:////i-0abc", "aws:///us-east-1a/"]) {
    it(`does not read ${JSON.stringify(other)}`, () => {
      expect(parseProviderId(other)).to.equal(undefined);
    });
  }
});
