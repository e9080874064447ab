// As much of the protobuf wire format as the CRI and object metadata need. A library would take longer to load than a call takes.

/** By field number. A list is a repeated field, and an object a nested message. */
export interface Fields {
  [number: number]: Value | Value[] | undefined;
}
type Value = string | number | boolean | Buffer | Fields;

const [VARINT, BYTES] = [0, 2];

function varint(value: number): Buffer {
  const bytes: number[] = [];
  for (; value >= 0x80; value = Math.floor(value / 0x80)) bytes.push((value % 0x80) | 0x80);
  return Buffer.from([...bytes, value]);
}

export function encode(fields: Fields): Buffer {
  const entries = Object.entries(fields) as [string, Fields[number]][];
  return Buffer.concat(
    entries.flatMap(([number, values]) =>
      [values ?? []].flat().flatMap((value) => {
        const key = Number(number) * 8;
        if (typeof value === "number" || typeof value === "boolean")
          return [varint(key + VARINT), varint(Number(value))];
        const bytes = typeof value === "string" || Buffer.isBuffer(value) ? Buffer.from(value) : encode(value);
        return [varint(key + BYTES), varint(bytes.length), bytes];
      }),
    ),
  );
}

/** A field that is absent reads as its type's zero. */
export class Message {
  private readonly numbers = new Map<number, bigint>();
  private readonly buffers = new Map<number, Buffer[]>();

  constructor(bytes: Buffer) {
    let offset = 0;
    const readVarint = (): bigint => {
      let value = 0n;
      for (let shift = 0n; ; shift += 7n) {
        const byte = bytes.readUInt8(offset++);
        value |= BigInt(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
      }
    };
    while (offset < bytes.length) {
      const key = Number(readVarint());
      const [field, type] = [key >> 3, key & 7];
      if (type === VARINT) this.numbers.set(field, BigInt.asIntN(64, readVarint()));
      else if (type === BYTES) {
        const length = Number(readVarint());
        this.buffers.set(field, [...(this.buffers.get(field) ?? []), bytes.subarray(offset, (offset += length))]);
      } else throw new Error(`a protobuf message has a field of type ${type}`);
    }
  }

  number = (field: number): number => Number(this.numbers.get(field) ?? 0);
  bytes = (field: number): Buffer => this.buffers.get(field)?.at(-1) ?? Buffer.alloc(0);
  text = (field: number): string => this.bytes(field).toString();
  texts = (field: number): string[] => (this.buffers.get(field) ?? []).map(String);
  message = (field: number): Message => new Message(this.bytes(field));
  messages = (field: number): Message[] => (this.buffers.get(field) ?? []).map((bytes) => new Message(bytes));
  map = (field: number): Record<string, string> =>
    Object.fromEntries(this.messages(field).map((entry) => [entry.text(1), entry.text(2)]));
}
