const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export const seconds = (count: number): number => count * 1000;
export const minutes = (count: number): number => count * 60_000;

/** Reads a duration as Go writes it (`90m`, `1h30m`, `1.5s`). */
export function parseDuration(text: string): number | undefined {
  // "1 30m" may be 1h30m or 130m.
  if (/[\d.]\s+[\d.]/.test(text)) return undefined;
  const compact = text.replace(/\s+/g, "").toLowerCase();
  if (compact === "0") return 0;
  if (!/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(compact)) return undefined;
  const parts = [...compact.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return Math.round(parts.reduce((sum, [, count, unit]) => sum + Number(count) * (UNIT_MS[unit ?? ""] ?? 0), 0));
}

/** For people; `parseDuration` reads it back, to the precision shown. */
export function formatDuration(ms: number): string {
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const total = Math.round(ms / 1000);
  const parts: [number, string][] = [
    [Math.floor(total / 3600), "h"],
    [Math.floor(total / 60) % 60, "m"],
    [total % 60, "s"],
  ];
  return parts.map(([count, unit]) => (count > 0 ? `${count}${unit}` : "")).join("");
}

/** Reads back as the very same time. */
export function exactDuration(ms: number): string {
  const text = formatDuration(ms);
  return parseDuration(text) === ms ? text : `${ms}ms`;
}
