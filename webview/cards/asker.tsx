import { nameOf } from "../../src/protocol/jobs.ts";
import { Icon } from "../controls/icon.tsx";
import { usePanel } from "../store.ts";

/** Says which subtask a request comes from. */
export function Asker({ job: id }: { job: string }) {
  const job = usePanel(({ chat }) => chat.jobs.find((other) => other.id === id));
  if (!job) return null;
  return (
    <p class="line muted">
      <Icon name="type-hierarchy-sub" />
      <span class="ellipsis">A subtask asks: {nameOf(job)}</span>
    </p>
  );
}
