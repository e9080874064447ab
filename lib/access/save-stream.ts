import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import type { Readable } from "node:stream";
import { ExplainedError, messageOf } from "../support/errors.js";

/** Replaces `file` with the stream. A local failure is told apart from the peer's, since no retry will mend it. */
export async function saveStream(source: Readable, file: string, progressed?: () => void): Promise<void> {
  const cannotWrite = (error: unknown): never => {
    source.destroy();
    throw new ExplainedError(`cannot write ${file}: ${messageOf(error)}`, undefined, { cause: error });
  };
  const handle = await mkdir(dirname(file), { recursive: true })
    .then(() => open(file, "w"))
    .catch(cannotWrite);
  try {
    for await (const chunk of source) {
      await handle.writeFile(chunk as Buffer).catch(cannotWrite);
      progressed?.();
    }
  } finally {
    await handle.close();
  }
}
