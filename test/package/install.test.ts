import { expect } from "chai";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { causesOf, expectNoSecrets, newFolder, start } from "../support/cli.js";
import { listen } from "../support/loopback.js";
import { copyOfCheckout, emptyProject, npmInstall, pack, succeed } from "../support/package.js";

const GREETER = "--lab-apply deploy --lab-bin manager=./operator.mjs --pin greeter/greeter";
const USER = "system:serviceaccount:greeter:greeter";

async function run(bin: string, folder: string, exitCode: number, flags: string) {
  const artifacts = newFolder();
  const command = [bin, "run", ...flags.split(" "), "--json", "--artifacts", artifacts];
  const { code, stdout, all } = await start(command, {}, folder).ended;
  expect(code, all).to.equal(exitCode);
  expectNoSecrets(artifacts, all);
  return { runs: JSON.parse(stdout).runs, artifacts, text: all };
}

/** With the example as it was installed. */
async function explore(folder: string) {
  const example = "node_modules/quorum-drill/examples/database";
  const flags = `--lab-apply ${example}/deploy --lab-bin manager=${example}/operator.mjs --pin shop/operator --workload ${example}/workload/1-create.yaml`;
  const more = `--checks ${example}/checks.ts --perturb stale-view --settle 1s --json --artifacts ${newFolder()}`;
  const { code, stdout, all } = await start(
    [join(folder, "node_modules/.bin/quorum-drill"), "explore", ...`${flags} ${more}`.split(" ")],
    {},
    folder,
  ).ended;
  expect(code, all).to.equal(0);
  expect(having("pass", JSON.parse(stdout).runs[0])).to.include("keys-come-in-pairs");
}

const having = (status: string, { checks }) => checks.flatMap((check) => (check.status === status ? check.id : []));

describe("the packed tarball", () => {
  let tarball: string;
  before(async () => (tarball = await pack(await copyOfCheckout())));

  it("holds the licence, the pins and the declarations, and no source, test or snapshot", async () => {
    const files = (await succeed(packagePath(), "tar", "-tzf", tarball))
      .replaceAll(/^package\//gm, "")
      .trim()
      .split("\n");
    expect(files).to.include.members([
      "LICENSE",
      "npm-shrinkwrap.json",
      "dist/lib/index.d.ts",
      "dist/vendor/LICENSES.txt",
    ]);
    const unwanted =
      /^(lib|suites|test|bench|scripts|node_modules\/@(aws|aws-sdk|smithy)|dist\/lib\/lab\/agent)\/|^fixtures\/(?!lab\/)|\.node$/;
    expect(files.filter((file) => unwanted.test(file))).to.deep.equal([]);
  });

  describe("installed in a project", () => {
    const folder = emptyProject();
    const bin = join(folder, "node_modules/.bin/quorum-drill");
    before(async () => {
      await npmInstall(folder, tarball);
      cpSync(join(folder, "node_modules/quorum-drill/examples/greeter"), folder, { recursive: true });
    });

    it("lacks no library, nor a peer of one", () => succeed(folder, "npm", "ls", "--all"));

    it("has only libraries at the shrinkwrap's versions", () => {
      const versionsIn = (file: string) =>
        Object.entries(JSON.parse(readFileSync(file, "utf8")).packages)
          .map(([path, { version }]) => `${path.split("node_modules/").at(-1)}@${version}`)
          .filter((name) => !/^(@undefined$|@types\/|undici-types@|assertion-error@|quorum-drill@)/.test(name));
      const installed = versionsIn(join(folder, "package-lock.json"));
      expect(installed).to.have.length.above(100);
      expect(versionsIn(packagePath("npm-shrinkwrap.json"))).to.include.members(installed);
    });

    it("signs calls to EC2 and both kinds of load balancer with a profile's key, through its own AWS SDK", async () => {
      const scopes = new Set<string>();
      const server = createServer(({ headers }, response) => {
        scopes.add(/Credential=(\w+)\/\d+\/(\S+?)\/aws4/.exec(headers.authorization!)!.slice(1).join(" "));
        response.end("<Response><DescribeLoadBalancersResult/><DescribeTargetGroupsResult/></Response>");
      });
      const env = {
        AWS_ENDPOINT_URL: `http://127.0.0.1:${await listen(server)}`,
        AWS_SHARED_CREDENTIALS_FILE: join(folder, "credentials"),
        AWS_ACCESS_KEY_ID: undefined,
        AWS_SECRET_ACCESS_KEY: undefined,
      };
      writeFileSync(env.AWS_SHARED_CREDENTIALS_FILE, "[default]\naws_access_key_id=filed\naws_secret_access_key=x\n");
      const script = `
        const load = (name) => import(\`./node_modules/quorum-drill/dist/lib/access/\${name}.js\`);
        const options = { requestTimeoutMs: 60000, retryForMs: 0 };
        await (await (await load("ec2")).Ec2.connect("us-east-1", process.env, options)).describe(["i-0"]);
        await (await (await load("elb-classic")).connectClassic("us-east-2", process.env)).probe(options);
        await (await (await load("elb-v2")).connectV2("us-west-1", process.env)).probe(options);
        process.exit();`;
      const { code, all } = await start([process.execPath, "--input-type=module", "-e", script], env, folder).ended;
      server.close();
      expect([code, all]).to.deep.equal([0, ""]);
      expect([...scopes]).to.deep.equal([
        "filed us-east-1/ec2",
        "filed us-east-2/elasticloadbalancing",
        "filed us-west-1/elasticloadbalancing",
      ]);
    });

    it("type-checks the example's suite against its declarations", async () => {
      const options = "--noEmit --strict --module nodenext --target es2023 greeter.suite.ts".split(" ");
      await succeed(folder, process.execPath, packagePath("node_modules/typescript/bin/tsc"), ...options);
    });

    it("fails the example operator on the survivor, naming its watch, and passes it off the survivor", async () => {
      const { runs, artifacts } = await run(bin, folder, 1, `${GREETER} --strict-watches`);
      const [on, off] = runs;
      expect([on.plan.approver, having("fail", on), causesOf(on)]).to.deep.equal([
        "on-survivor",
        ["watches-current"],
        ["revision-rewound"],
      ]);
      expect(on.findings[0].subjects.join()).to.match(
        new RegExp(`^user/${USER},greeting/greeter/early,greeting/greeter/\\S+-removed$`),
      );
      expect(on.exposure).to.deep.include({ exposed: true, processSurvived: true, pinned: ["greeter/greeter"] });
      expect(off.verdict).to.equal("pass");
      expect(off.exposure.reasons[0]).to.equal("greeter/greeter died with its master");

      for (const { snapshots, verdict } of runs) {
        const diagnose = [bin, "diagnose", join(artifacts, snapshots.after), "--strict-watches", "--json"];
        expect(JSON.parse((await start(diagnose).ended).stdout).verdict).to.equal(verdict);
      }
    });

    it("passes an exploration", () => explore(folder));

    it("runs the example's suite, whose own check fails on the survivor", async () => {
      const { runs } = await run(bin, folder, 1, `./greeter.suite.ts ${GREETER} --approver on-survivor`);
      const [one] = runs;
      expect([one.suite, having("fail", one), causesOf(one)]).to.deep.equal([
        "greeter.suite.ts",
        ["greetings-answered"],
        ["revision-rewound"],
      ]);
      expect(one.findings[0].subjects).to.include("greeting/greeter/late");
      expect(one.rerun).to.include(`run ${join(folder, "greeter.suite.ts")} `);
      expect(one.clusterState).to.equal("three healthy masters; every change undone");
    });
  });

  it("installed globally, passes that suite after a bumped restore, in a folder with no package of its own", async () => {
    const [prefix, folder] = [newFolder(), newFolder()];
    await npmInstall(folder, "--global", "--prefix", prefix, tarball);
    cpSync(join(prefix, "lib/node_modules/quorum-drill/examples/greeter"), folder, { recursive: true });
    const bumped = "--lab-flavor openshift-4.14 --restore snapshot-bump --approver on-survivor --strict-watches";
    const { runs } = await run(join(prefix, "bin/quorum-drill"), folder, 0, `./greeter.suite.ts ${GREETER} ${bumped}`);
    expect(having("pass", runs[0])).to.include.members(["greetings-answered", "watches-current", "pinned-running"]);
    expect(runs[0].exposure).to.include({ processSurvived: true, revisionWentBack: false });
  });
});

describe("an install from a git URL", () => {
  it("builds itself, and passes a drill and an exploration", async () => {
    const folder = emptyProject();
    await npmInstall(folder, `git+file://${await copyOfCheckout()}`);
    const bin = join(folder, "node_modules/.bin/quorum-drill");
    const { runs } = await run(bin, folder, 0, "--approver on-survivor --kill ec2-stop");
    expect(runs[0].exposure.exposed).to.equal(true);
    await explore(folder);
  });
});
