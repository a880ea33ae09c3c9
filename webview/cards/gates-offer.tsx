import type { CheckResult } from "../../src/protocol/checks.ts";
import { compose } from "../composer/sending.ts";
import { Button } from "../controls/toolkit.tsx";
import { usePanel } from "../store.ts";

/** On the chat's latest commit: one click makes gates of the found checks that it passed. */
export function GatesOffer({ id, results }: { id: string; results: CheckResult[] }) {
  const isLatest = usePanel(({ chat }) => chat.items.findLast((item) => item.kind === "commit")?.commit.id === id);
  const names = results
    .filter(({ found, status, stale }) => found && status === "passed" && !stale)
    .map(({ name }) => name);
  if (!isLatest || names.length === 0) return null;
  return (
    <div class="buttons">
      <span class="muted grow">Require {names.join(", ")} before every commit?</span>
      <Button onClick={() => compose({ text: `/gates ${names.join(" ")}`, send: true })}>
        {names.length > 1 ? "Make gates" : "Make a gate"}
      </Button>
    </div>
  );
}
