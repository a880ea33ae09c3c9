import { isUtf8 } from "node:buffer";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withoutStandIns, withStandIns } from "../../../../src/sandbox/interpreter/stand-ins.ts";

test("any bytes become valid text, and come back from it as they were", () => {
  const text = fc.oneof(fc.string({ unit: "grapheme" }), fc.constant("\u{10fe80}\u{10feff}"));
  const piece = fc.oneof(
    fc.uint8Array(),
    text.map((value) => Buffer.from(value)),
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const bytes = Buffer.concat(pieces);
      expect(isUtf8(withStandIns(bytes))).toBe(true);
      expect(withoutStandIns(withStandIns(bytes))).toEqual(bytes);
    }),
    { seed: 1, numRuns: 500 },
  );
});
