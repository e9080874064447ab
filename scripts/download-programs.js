// Downloads the lab's programs into a folder for --programs. It needs no namespaces, so an image build can run it.
import "./prepare.js";

const { downloadReleases } = await import("../dist/lib/lab/install/download.js");
const { nodeReleaseFiles } = await import("../dist/lib/lab/install/node-releases.js");
const { releaseFiles } = await import("../dist/lib/lab/install/releases.js");
const { ExplainedError } = await import("../dist/lib/support/errors.js");

const args = process.argv.slice(2);
const [folder, ...rest] = args.filter((arg) => arg !== "--real-nodes");
if (!folder || folder.startsWith("-") || rest.length > 0) {
  console.error("Usage: node scripts/download-programs.js [--real-nodes] <folder>");
  process.exit(2);
}

let last;
try {
  const files = [...releaseFiles(process.env), ...(args.includes("--real-nodes") ? nodeReleaseFiles(process.env) : [])];
  await downloadReleases(folder, { files, onProgress: (line) => line === last || console.error((last = line)) });
} catch (error) {
  if (!(error instanceof ExplainedError)) throw error;
  console.error(`${error.message}\n${error.remedy}`);
  process.exitCode = 2;
}
