/** What the server's own requests answer. docs/views.md describes each. An older server lacks the optional keys. */

export interface Build {
  function: string;
  target: string;
  stages: string[];
}

export interface Stage {
  text: string;
  /** For each line of the text, the lines of the IR that it came from. */
  lines: number[][];
  stale: boolean;
}

/** Bit i of a register, lane, warp, block or offset contributes element i of that list, by XOR. */
export interface Side {
  title: string;
  words: string;
  bits: number;
  banks: number;
  shape: number[];
  register: number[];
  lane: number[];
  warp: number[];
  block: number[];
  offset: number[];
  /** Only tensor memory has these, and an older server sends neither. A column is as wide as an element. */
  row?: number[];
  column?: number[];
}

export interface Layouts {
  summary: string;
  sides: Side[];
}

export interface Resources {
  title: string;
  rows: [string, string][];
  pictures: string[];
  stale: boolean;
}

export interface HeatLine {
  line: number;
  /** Its share of the kernel's time, from 0 to 1. */
  share: number;
  estimated: boolean;
  function: string;
  target: string;
  text: string;
}

export interface Heat {
  version: number;
  lines: HeatLine[];
  stale: boolean;
}

export interface Pass {
  name: string;
  converts: [number, number];
  before: string;
  after: string;
  /** The line of `after` where the pass made or removed a convert. */
  line?: number | null;
  /** Empty unless a log holds several compiles. */
  kernel?: string;
}

export interface Passes {
  title: string;
  steps: Pass[];
  target?: string | null;
  targets?: string[];
  /** Set when the TTIR that was traced doesn't give the user's TTGIR. */
  caveat?: string;
}

export interface CachedKernels {
  folder: string;
  kernels: { name: string; target: string; triton: string; time: number; path: string; variant?: string }[];
  folders?: string[];
  total?: number;
}

export interface PickQuestion {
  title: string;
  items: { label: string; description: string }[];
}

export interface InputAnswer {
  text: string;
  programs: string | undefined;
}

export interface InputQuestion {
  uri: string;
  title: string;
  prompt: string;
  value: string;
  example: string;
}
