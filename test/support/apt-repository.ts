import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newFolder } from "./cli.js";
import type { ReleaseSite } from "./release-site.js";

export interface DebianPackage {
  name: string;
  depends?: string;
  /** By path. All are executable. */
  files: Record<string, Buffer | string>;
}

const sha256 = (content: Buffer | string) => createHash("sha256").update(content).digest("hex");

export class SigningKey {
  readonly #home = newFolder();
  readonly publicKey: Buffer;

  constructor() {
    this.#gpg(["--passphrase", "", "--quick-generate-key", "test@example.invalid", "ed25519", "sign", "never"]);
    this.publicKey = this.#gpg(["--export"]);
  }

  sign(text: string): Buffer {
    return this.#gpg(["--armor", "--detach-sign"], text);
  }

  /** Ends the agent that gpg started for this key's folder. */
  close(): void {
    execFileSync("gpgconf", ["--homedir", this.#home, "--kill", "gpg-agent"]);
  }

  #gpg(args: string[], input = ""): Buffer {
    return execFileSync("gpg", ["--homedir", this.#home, "--batch", ...args], { input, stdio: "pipe" });
  }
}

/** A signed apt repository under /debian of a site, and the settings of a machine that knows only it. */
export class AptRepository {
  readonly etc = newFolder();
  readonly keyring = join(this.etc, "keyring.gpg");
  /** For APT_CONFIG. */
  readonly config = join(this.etc, "root.conf");
  readonly uri: string;

  constructor(
    readonly site: ReleaseSite,
    readonly key: SigningKey,
  ) {
    this.uri = `http://127.0.0.1:${site.port}/debian`;
    for (const name of ["apt.conf.d", "sources.list.d", "preferences.d", "state"]) mkdirSync(join(this.etc, name));
    writeFileSync(this.keyring, this.key.publicKey);
    const settings = [
      `Dir::Etc "${this.etc}";`,
      `Dir::State "${this.etc}/state";`,
      'Acquire::http::Proxy "DIRECT";',
      // Root's apt would check signatures as a user who cannot read this folder.
      'APT::Sandbox::User "root";',
    ];
    writeFileSync(this.config, settings.join("\n"));
  }

  publish(release: string, packages: DebianPackage[], key = this.key): void {
    const stanzas = packages.map((one) => {
      const [path, deb] = [`pool/${release}/${one.name}.deb`, build(one)];
      this.site.files.set(`/debian/${path}`, deb);
      return `${controlOf(one)}Filename: ${path}\nSize: ${deb.length}\nSHA256: ${sha256(deb)}\n`;
    });
    const index = stanzas.join("\n");
    const arch = execFileSync("dpkg", ["--print-architecture"], { encoding: "utf8" }).trim();
    const text =
      `Suite: ${release}\nCodename: ${release}\nDate: Mon, 01 Jan 2024 00:00:00 UTC\nArchitectures: ${arch}\n` +
      `Components: main\nSHA256:\n ${sha256(index)} ${index.length} main/binary-${arch}/Packages\n`;
    this.site.files
      .set(`/debian/dists/${release}/main/binary-${arch}/Packages`, index)
      .set(`/debian/dists/${release}/Release`, text)
      .set(`/debian/dists/${release}/Release.gpg`, key.sign(text));
  }

  /** Writes a file of the machine's /etc/apt. */
  configure(path: string, text: string): void {
    writeFileSync(join(this.etc, path), `${text}\n`);
  }
}

const controlOf = ({ name, depends }: DebianPackage) =>
  `Package: ${name}\nVersion: 1\nArchitecture: all\nMaintainer: Test\n${depends ? `Depends: ${depends}\n` : ""}Description: test\n`;

function build(one: DebianPackage): Buffer {
  const root = join(newFolder(), "root");
  for (const [path, content] of Object.entries({ ...one.files, "DEBIAN/control": controlOf(one) })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  }
  execFileSync("dpkg-deb", ["--build", "--nocheck", "-Zgzip", root], { stdio: "pipe" });
  return readFileSync(`${root}.deb`);
}
