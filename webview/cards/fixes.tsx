import { REMEDY_LABELS, remediesFor } from "../../src/protocol/remedies.ts";
import { act } from "../bridge.ts";
import { Button } from "../controls/toolkit.tsx";

export function Fixes({ code = "" }: { code?: string }) {
  return (
    <>
      {remediesFor(code).map((action) => (
        <Button key={action} onClick={() => act("act", { action })}>
          {REMEDY_LABELS[action]}
        </Button>
      ))}
    </>
  );
}
