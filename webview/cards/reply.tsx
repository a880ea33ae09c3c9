import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { Fold } from "../controls/fold.tsx";
import { Icon } from "../controls/icon.tsx";
import { usageLine } from "../format.ts";
import { Markdown } from "../markdown/markdown.tsx";

export function Reply({ item }: { item: ItemOf<"reply"> }) {
  return (
    <>
      {item.thinking.trim() && <Thinking name={item.key} text={item.thinking} />}
      {item.text.trim() && (
        <div class="reply">
          <Markdown text={item.text} />
          <span class="round-usage">This round: {usageLine(item.usage)}</span>
        </div>
      )}
      {item.stopped && (
        <p class="line muted small">
          <Icon name="debug-stop" />
          This reply was stopped. The model will not see it.
        </p>
      )}
    </>
  );
}

export function Thinking({ name, text, busy }: { name: string; text: string; busy?: boolean }) {
  const summary = (
    <>
      <Icon name={busy ? "loading" : "lightbulb"} />
      <span>{busy ? "Thinking" : "Thought"}</span>
    </>
  );
  return (
    <Fold name={`thinking:${name}`} summary={summary}>
      <div class="muted">
        <Markdown text={text} />
      </div>
    </Fold>
  );
}
