import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { satisfies } from "semver";
import { packagePath } from "../../lib/support/package-root.js";

const read = (file: string) => JSON.parse(readFileSync(packagePath(file), "utf8"));

describe("the package's dependencies", () => {
  const { dependencies, devDependencies, bundleDependencies, engines, allowScripts } = read("package.json");
  const { packages } = read("npm-shrinkwrap.json");
  const libraries = Object.keys(dependencies).filter((name) => !name.startsWith("@types/"));
  const locked = Object.entries(packages).filter(([path]) => path !== "");

  it("are exact, and those of the shrinkwrap", () => {
    for (const [name, version] of Object.entries({ ...dependencies, ...devDependencies })) {
      expect(packages[`node_modules/${name}`].version, name).to.equal(version);
    }
  });

  it("are what the source imports and its peers, apart from the AWS SDK, which is compiled in", () => {
    const imported = readdirSync(packagePath("lib"), { recursive: true })
      .filter((file) => file.endsWith(".ts"))
      .map((file) => readFileSync(packagePath("lib", file), "utf8"))
      .flatMap((text) => [
        ...text.matchAll(/(?:^import |^(?:import|}).* from |\bimport\()"((?:@[\w-]+\/)?[\w-]+)["/]/gm),
      ])
      .map(([, name]) => name);
    const sdk = Object.keys(devDependencies).filter((name) => name.startsWith("@aws-sdk/"));
    // npm packs no peer of a library unless it is listed.
    const peers = libraries.flatMap((name) => Object.keys(packages[`node_modules/${name}`].peerDependencies ?? {}));
    expect([...new Set([...imported, ...peers])]).to.have.members([...libraries, ...sdk]);
  });

  // npm reads a shrinkwrap only from a registry, so a tarball or a git install would take the newest of each range.
  it("travel in the package if they have dependencies of their own", () => {
    const withOwn = libraries.filter((name) => packages[`node_modules/${name}`].dependencies);
    expect(bundleDependencies).to.have.members(withOwn);
  });

  it("all accept the oldest Node.js that the package does, so that npm warns of none", () => {
    const oldest = `${engines.node.replace(">=", "")}.0`;
    const tooNew = locked.filter(([, { engines }]) => !satisfies(oldest, engines?.node ?? "*"));
    expect(tooNew.map(([path]) => path)).to.deep.equal([]);
  });

  it("have no install script that npm would warn of in a checkout", () => {
    const names = locked.flatMap(([path, { hasInstallScript, os }]) =>
      hasInstallScript && (os?.includes("linux") ?? true) ? path.split("node_modules/").at(-1) : [],
    );
    expect(allowScripts).to.deep.equal(Object.fromEntries(names.map((name) => [name, false])));
  });
});
