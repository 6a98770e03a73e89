/** How a share of the time looks in the margin. A bar grows with it, so that it doesn't rest on colour alone. */
import type { HeatLine } from "./protocol";

export const LEVELS = [
  { least: 0, width: 3, colour: "#c9a227" },
  { least: 0.03, width: 6, colour: "#e09b1a" },
  { least: 0.08, width: 9, colour: "#ec7a1c" },
  { least: 0.15, width: 12, colour: "#ec5424" },
  { least: 0.3, width: 15, colour: "#e02d2d" },
];
const MOST_NAMED = 3;
const LEAST_NAMED = 0.08;

export function levelOf(share: number): number {
  return LEVELS.filter(({ least }) => share >= least).length - 1;
}

/** An estimate's bar is pale with an outline, and a measurement's is solid. */
export function barOf(level: number, estimated: boolean): string {
  const { width, colour } = LEVELS[level] ?? { width: 0, colour: "none" };
  const bar = `<rect x="0.5" y="3.5" width="${String(width)}" height="9" stroke="${colour}" fill="${colour}" fill-opacity="${estimated ? "0.35" : "1"}"/>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${bar}</svg>`;
}

/** The few lines of each kernel that are worth words. The server gives the hottest first. */
export function hottestOf(lines: HeatLine[]): HeatLine[] {
  const named = new Map<string, number>();
  return lines.filter((line) => {
    const rank = named.get(line.function) ?? 0;
    named.set(line.function, rank + 1);
    return rank < MOST_NAMED && line.share >= LEAST_NAMED;
  });
}
