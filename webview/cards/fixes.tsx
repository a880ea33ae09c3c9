import { REMEDY_LABELS, remediesFor } from "../../src/protocol/remedies.ts";
import { act } from "../bridge.ts";
import { Button } from "../controls/toolkit.tsx";
import { selectModel } from "../setup/navigation.ts";

export function Fixes({ code = "" }: { code?: string }) {
  return (
    <>
      {remediesFor(code).map((action) => (
        <Button key={action} onClick={() => (action === "selectModel" ? selectModel() : act("act", { action }))}>
          {REMEDY_LABELS[action]}
        </Button>
      ))}
    </>
  );
}
