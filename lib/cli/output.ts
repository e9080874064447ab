import { closeSync } from "node:fs";
import { isatty } from "node:tty";
import { Recorder } from "../engine/recorder.js";
import { styleOf, type Style } from "../report/layout.js";
import { printableJson } from "../report/printable.js";
import { createProgress, type Progress } from "../report/progress.js";

export const styleFor = (stream: NodeJS.WriteStream): Style => ({
  ...styleOf(stream, process.env),
  onScreen: stream.isTTY,
  viaNpm: Boolean(process.env.npm_command),
});

/** Where a command writes. With `--json`, standard output holds one document, and what is for people goes to stderr. */
export class Output {
  readonly progress: Progress;
  readonly style: Style;
  private readonly stream: NodeJS.WriteStream;

  constructor(readonly json: boolean) {
    this.stream = json ? process.stderr : process.stdout;
    this.progress = createProgress(this.stream, process.env);
    this.style = styleFor(this.stream);
  }

  recorder(): Recorder {
    return new Recorder((event) => this.progress.handle(event));
  }

  text(text: string): void {
    this.progress.close();
    this.stream.write(text);
  }

  document(value: object): void {
    if (this.json) process.stdout.write(printableJson(value));
  }
}

const TERMINALS = [0, 1, 2].filter(isatty);

/** Exits once what was written has left, which for a pipe is not at once. */
export async function exit(code: number): Promise<never> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
  // Node.js resets its terminals as it exits, and crashes on one that has hung up.
  for (const descriptor of TERMINALS) if (!isatty(descriptor)) closeSync(descriptor);
  process.exit(code);
}
