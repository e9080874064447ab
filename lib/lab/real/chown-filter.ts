// A host has one id, so any chown to another fails, and with it each pod that has a token and runAsUser.
// This seccomp program makes every chown succeed and change nothing.

/** The kernel's name for the processor, and the numbers of chown, fchown, lchown and fchownat there. */
const PROCESSORS: Partial<Record<NodeJS.Architecture, { audit: number; calls: number[] }>> = {
  x64: { audit: 0xc000003e, calls: [92, 93, 94, 260] },
  arm64: { audit: 0xc00000b7, calls: [54, 55] },
  ppc64: { audit: 0xc0000015, calls: [16, 95, 181, 289] },
};

const [LOAD, JUMP_IF_EQUAL, RETURN] = [0x20, 0x15, 0x06];
const [CALL_OFFSET, PROCESSOR_OFFSET] = [0, 4];
const [ALLOW, SUCCEED] = [0x7fff0000, 0x00050000];

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

export function chownFilter(): Buffer {
  const { audit, calls } = PROCESSORS[process.arch] ?? {};
  if (!audit || !calls) throw new Error(`Real nodes do not run on ${process.arch}.`);
  const instructions: Instruction[] = [
    [LOAD, 0, 0, PROCESSOR_OFFSET],
    [JUMP_IF_EQUAL, 0, calls.length + 1, audit],
    [LOAD, 0, 0, CALL_OFFSET],
    ...calls.map((call, index): Instruction => [JUMP_IF_EQUAL, calls.length - index, 0, call]),
    [RETURN, 0, 0, ALLOW],
    [RETURN, 0, 0, SUCCEED],
  ];
  return Buffer.concat(
    instructions.map(([code, skipIfTrue, skipIfFalse, value]) => {
      const bytes = Buffer.from([code, 0, skipIfTrue, skipIfFalse, 0, 0, 0, 0]);
      bytes.writeUInt32LE(value, 4);
      return bytes;
    }),
  );
}
