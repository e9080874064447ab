import { closeSync, openSync, readSync } from "node:fs";

/** The first bytes of a file, which tell its kind. Those past its end are zero. */
export function headOf(path: string): Buffer {
  const head = Buffer.alloc(256);
  const file = openSync(path, "r");
  try {
    readSync(file, head);
  } finally {
    closeSync(file);
  }
  return head;
}
