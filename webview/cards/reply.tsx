import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { Fold } from "../controls/fold.tsx";
import { Icon } from "../controls/icon.tsx";
import { usageLine } from "../format.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { usePanel } from "../store.ts";
import { Progress } from "./progress.tsx";

/**
 * A reply of the model's; without an item, the one that is streaming. Being one component, it keeps its elements when
 * the stream ends, and with them the reader's selection and an unfolded thought.
 */
export function Reply({ name, item }: { name: string; item?: ItemOf<"reply"> }) {
  const streaming = usePanel(({ chat }) => (item ? undefined : chat.streaming));
  const joined = (kind: string) => streaming?.flatMap(({ part, text }) => (part === kind ? text : [])).join("") ?? "";
  const { text, thinking } = item ?? { text: joined("text"), thinking: joined("thinking") };
  const pondering = streaming?.at(-1)?.part === "thinking";
  const summary = (
    <>
      <Icon name={pondering ? "loading" : "lightbulb"} />
      <span>{pondering ? "Thinking" : "Thought"}</span>
    </>
  );

  return (
    <>
      {thinking.trim() !== "" && (
        <Fold name={`thinking:${name}`} summary={summary}>
          <div class="muted">
            <Markdown text={thinking} />
          </div>
        </Fold>
      )}
      {text.trim() !== "" && (
        <div class="reply">
          <Markdown text={text} />
          {item && <span class="round-usage">This round: {usageLine(item.usage)}</span>}
        </div>
      )}
      {item?.stopped && (
        <p class="line muted small">
          <Icon name="stop-circle" />
          This reply was stopped. The model will not see it.
        </p>
      )}
      {!item && <Progress />}
    </>
  );
}
