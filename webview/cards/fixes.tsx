import type { Params } from "../../src/protocol/messages.ts";
import { act } from "../bridge.ts";
import { Button } from "../controls/toolkit.tsx";

type Action = Params<"act">["action"];

const LABELS: Partial<Record<Action, string>> = {
  setApiKey: "Set API key",
  selectModel: "Select model",
  openSettings: "Open settings",
  openFolder: "Open folder",
  turnOnMemory: "Turn on",
  showLog: "Show log",
};

/** The first pattern that matches an error's code says what can fix it. */
const FIXES: [RegExp, Action[]][] = [
  [/^model\.(auth|no_key)$/, ["setApiKey", "selectModel"]],
  [/^model\.(unreachable|bad_endpoint)$/, ["openSettings", "selectModel"]],
  [/^run\.spending_limit$|^settings\./, ["openSettings"]],
  [/^memory\.off$/, ["turnOnMemory"]],
  [/^model\./, ["selectModel"]],
  [/^workspace\.none$/, ["openFolder"]],
  [/^run\.internal$|^storage\./, ["showLog"]],
];

export function Fixes({ code = "" }: { code?: string }) {
  const [, actions = []] = FIXES.find(([pattern]) => pattern.test(code)) ?? [];
  return (
    <>
      {actions.map((action) => (
        <Button key={action} onClick={() => act("act", { action })}>
          {LABELS[action]}
        </Button>
      ))}
    </>
  );
}
