export const IS_EXHAUSTIVE = process.env.EXHAUSTIVE === "1";

/** Cases that only repeat others, with another seed or in another combination. `EXHAUSTIVE=1` adds them. */
export const ifExhaustive = <T>(cases: T[]): T[] => (IS_EXHAUSTIVE ? cases : []);
