import type { ComponentChildren } from "preact";
import { useKept } from "../store.ts";
import { Icon } from "./icon.tsx";

interface FoldProps {
  /** Unique in the chat; whether it is open is kept under this name. */
  name: string;
  summary: ComponentChildren;
  title?: string;
  /** How it shows until the user says otherwise. */
  open?: boolean;
  /** Controls beside the summary. */
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export const useFold = (name: string, initial = false) => useKept(`fold:${name}`, initial);

/** One line that opens to more. */
export function Fold({ name, summary, title, open: initial = false, aside, children }: FoldProps) {
  const [open, setOpen] = useFold(name, initial);
  return (
    <div class="fold">
      <div class="fold-head">
        <button type="button" class="fold-toggle" aria-expanded={open} title={title} onClick={() => setOpen(!open)}>
          {summary}
          <Icon name={open ? "chevron-down" : "chevron-right"} />
        </button>
        {aside}
      </div>
      {open && <div class="fold-body">{children}</div>}
    </div>
  );
}
