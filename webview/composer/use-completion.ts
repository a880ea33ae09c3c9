import { useEffect, useState } from "preact/hooks";
import { act, call, useQuery } from "../bridge.ts";
import { arrowTarget, isKey } from "../controls/keys.ts";
import type { Option } from "../controls/options.tsx";
import { usePanel } from "../store.ts";
import { addChips } from "./sending.ts";
import { triggerAt } from "./trigger.ts";

const MENTION_ICONS: Record<string, string> = {
  file: "file",
  folder: "folder",
  symbol: "symbol-method",
  problems: "warning",
  diff: "git-compare",
  terminal: "terminal",
};

/** Completes `@` mentions and `/` commands. `replace` puts text in place of the input from `start` to the caret. */
export function useCompletion(text: string, caret: number, replace: (start: number, inserted: string) => void) {
  const commands = usePanel(({ setup }) => setup?.commands) ?? [];
  const [closedAt, setClosedAt] = useState<number>();
  const [moved, setActive] = useState(0);
  const found = triggerAt(text, caret);
  const trigger = found?.start === closedAt ? undefined : found;
  const mentions = useQuery("mentions", trigger?.sign === "@" ? { query: trigger.query } : undefined).value ?? [];

  useEffect(() => {
    setActive(0);
    if (!found) setClosedAt(undefined);
    // Command files may have been added since the list was sent.
    if (found?.sign === "/" && !found.query) void call("setup", {});
  }, [found?.sign, found?.query]);

  let options: Option[] = [];
  if (trigger?.sign === "@") {
    options = mentions.map(({ id, label, kind, detail }) => ({
      label,
      detail,
      icon: MENTION_ICONS[kind] ?? "mention",
      async choose() {
        replace(trigger.start, `@${label.replace(/^@/, "")} `);
        const chip = await act("resolveMention", { id });
        if (chip) addChips([chip]);
      },
    }));
  } else if (trigger) {
    const query = trigger.query.toLowerCase();
    const position = (name: string) => name.toLowerCase().indexOf(query);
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
  const active = Math.min(moved, options.length - 1);

  /** Returns whether the key was the list's. */
  function handleKey(event: KeyboardEvent): boolean {
    const option = options[active];
    if (!option) return false;
    // A command that is typed in full needs no completing, so Enter sends it.
    const enters = isKey(event, "Enter") && option.label !== text;
    const target = arrowTarget(event, active, options.length);
    if (target !== undefined) setActive(target);
    else if ((enters || isKey(event, "Tab")) && !event.shiftKey) option.choose();
    else if (isKey(event, "Escape")) setClosedAt(trigger?.start);
    else return false;
    return true;
  }

  return { options, active, setActive, handleKey };
}
