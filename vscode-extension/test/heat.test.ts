import assert from "node:assert/strict";
import { test } from "node:test";

import { barOf, hottestOf, levelOf } from "../src/heatBars";

test("a larger share has a higher level, and an estimate looks different", () => {
  assert.deepEqual([0.01, 0.05, 0.1, 0.2, 1].map(levelOf), [0, 1, 2, 3, 4]);
  assert.notEqual(barOf(2, true), barOf(2, false));
});

test("each kernel has words on at most three lines, and none on a cool one", () => {
  const shares: [string, number][] = [["b", 0.9], ["a", 0.3], ["a", 0.25], ["a", 0.2], ["a", 0.15], ["b", 0.05]];
  const lines = shares.map(([name, share], line) => ({ line, share, estimated: true, function: name, target: "cuda:90", text: "" }));
  assert.deepEqual(hottestOf(lines).map(({ line }) => line), [0, 1, 2, 3]);
});
