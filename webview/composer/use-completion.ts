import { useEffect, useState } from "preact/hooks";
import type { Mention } from "../../src/protocol/messages.ts";
import { call, showTrouble } from "../bridge.ts";
import { arrowTarget, isKey } from "../controls/keys.ts";
import type { Option } from "../controls/options.tsx";
import { current, usePanel } from "../store.ts";
import { attach, sendTyped } from "./sending.ts";
import { meantMention, triggerAt } from "./trigger.ts";

const MENTION_ICONS: Record<string, string> = {
  file: "file",
  folder: "folder",
  symbol: "symbol-method",
  problems: "warning",
  diff: "git-compare",
  terminal: "terminal",
  resource: "plug",
};

/** Completes `@` mentions and `/` commands. `replace` puts text in place of the input from `start` to the caret. */
export function useCompletion(text: string, caret: number, replace: (start: number, inserted: string) => void) {
  const commands = usePanel(({ setup }) => setup?.commands) ?? [];
  const [closedAt, setClosedAt] = useState<number>();
  const [moved, setActive] = useState<number>();
  const [listed, setListed] = useState<{ query: string; mentions: Mention[] }>();
  const found = triggerAt(text, caret);
  const trigger = found?.start === closedAt ? undefined : found;
  const query = trigger?.sign === "@" ? trigger.query : undefined;

  useEffect(() => {
    setActive(undefined);
    if (!found) setClosedAt(undefined);
    // Command files may have been added since the list was sent.
    if (found?.sign === "/" && !found.query) void call("setup", {});
  }, [found?.sign, found?.query]);

  useEffect(() => {
    if (query === undefined) return setListed(undefined);
    let wanted = true;
    call("mentions", { query }).then((mentions) => wanted && setListed({ query, mentions }), showTrouble);
    return () => {
      wanted = false;
    };
  }, [query]);

  function mention({ id, label }: Mention): void {
    replace(trigger?.start ?? 0, `@${label.replace(/^@/, "")} `);
    attach(call("resolveMention", { id }));
  }

  let options: Option[] = [];
  if (query !== undefined) {
    options = (listed?.mentions ?? []).map((one) => ({
      label: one.label,
      detail: one.detail,
      icon: MENTION_ICONS[one.kind] ?? "mention",
      choose: () => mention(one),
    }));
  } else if (trigger) {
    const position = (name: string) => name.toLowerCase().indexOf(trigger.query.toLowerCase());
    options = commands
      .filter(({ name }) => position(name) >= 0)
      .sort((a, b) => position(a.name) - position(b.name))
      .map(({ name, description }) => ({
        label: `/${name}`,
        detail: description,
        icon: "symbol-event",
        choose: () => replace(0, `/${name} `),
      }));
  }
  // With only loose matches nothing is selected, and Enter sends the message.
  const active = Math.min(
    moved ?? (query === undefined ? 0 : meantMention(listed?.mentions ?? [], query)),
    options.length - 1,
  );

  /** The list is still that of fewer letters, so the key is taken once the right one has come. */
  async function whenListed(typed: string, key: "Enter" | "Tab", delivery: "steer" | "queue"): Promise<void> {
    const mentions = await call("mentions", { query: typed });
    if (current().text !== text) return;
    const chosen = mentions[meantMention(mentions, typed)] ?? (key === "Tab" ? mentions[0] : undefined);
    if (chosen) mention(chosen);
    else if (key === "Enter") await sendTyped(delivery);
  }

  /** Returns whether the key was the list's. */
  function handleKey(event: KeyboardEvent): boolean {
    const key = event.shiftKey ? undefined : (["Enter", "Tab"] as const).find((name) => isKey(event, name));
    if (key && query !== undefined && listed?.query !== query && moved === undefined) {
      whenListed(query, key, event.altKey ? "queue" : "steer").catch(showTrouble);
      return true;
    }
    if (options.length === 0) return false;
    const option = options[key === "Tab" ? Math.max(active, 0) : active];
    const target = arrowTarget(event, active < 0 && isKey(event, "ArrowUp") ? 0 : active, options.length);
    if (target !== undefined) setActive(target);
    // A command that is typed in full needs no completing, so Enter sends it.
    else if (option && (key === "Tab" || (key && option.label !== text))) option.choose();
    else if (isKey(event, "Escape")) setClosedAt(trigger?.start);
    else return false;
    return true;
  }

  return { options, active, setActive, handleKey };
}
