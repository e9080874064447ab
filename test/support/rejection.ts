import { expect } from "chai";

/** The error that `call` rejects with. Fails if it resolves, or rejects with another class. */
export async function rejection<E extends Error>(
  call: Promise<unknown>,
  type: abstract new (...args: never[]) => E,
): Promise<E> {
  const error = await call.then(
    (value) => expect.fail(`expected ${type.name}, but got the result ${JSON.stringify(value)}`),
    (reason: unknown) => reason,
  );
  if (!(error instanceof type)) throw new Error(`expected ${type.name}, but got ${String(error)}`, { cause: error });
  return error;
}
