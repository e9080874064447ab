import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { newFolder } from "./cli.js";

const PROGRAM = (action: string) => `#!${process.execPath}
const call = async (form) =>
  (await fetch(process.env.AWS_ENDPOINT_URL_EC2, { method: "POST", body: new URLSearchParams(form) })).text();
call({ Action: "DescribeInstances" }).then(async (all) => {
  const item = all.split("<instanceId>").find((one) => one.includes(">" + process.env.DRILL_ADDRESS + "<"));
  if (!(await call({ Action: "${action}", "InstanceId.1": item.split("<")[0] })).includes("instancesSet")) process.exit(1);
});
`;

/** The flags of `--kill command`, with programs that switch a lab's host off and on, as IPMI would. */
export function powerSwitch() {
  const folder = newFolder();
  const program = (name: string, action: string) => {
    writeFileSync(join(folder, name), PROGRAM(action), { mode: 0o755 });
    return join(folder, name);
  };
  const off = ["--kill", "command", "--kill-command", program("power off.cjs", "StopInstances")];
  return { off, offAndOn: [...off, "--replace-command", program("power on.cjs", "StartInstances")] };
}
