import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";
import { arrowTarget, isKey } from "./keys.ts";
import { type Option, Options } from "./options.tsx";
import { Popover } from "./popover.tsx";

/** Some providers list hundreds of models; the filter reaches the rest. */
const MAX_SHOWN = 100;

interface MenuProps {
  label: string;
  options: Option[];
  /** Shown last, whatever the filter says. */
  pinned?: Option[];
  /** The placeholder of a filter, if there is to be one. */
  filter?: string;
  roomy?: boolean;
  close(): void;
  children?: ComponentChildren;
}

/** The inside of a popover that offers a choice. */
export function Menu({ label, options, pinned = [], filter, roomy, close, children }: MenuProps) {
  const id = useId();
  const [query, setQuery] = useState("");
  const [moved, setMoved] = useState<number>();
  const words = query.toLowerCase().split(/\s+/);
  const matches = (option: Option) =>
    words.every((word) => `${option.label} ${option.detail ?? ""}`.toLowerCase().includes(word));
  const shown = [...options.filter(matches).slice(0, MAX_SHOWN), ...pinned];
  const checked = shown.findIndex((option) => option.checked);
  const active = Math.min(moved ?? Math.max(checked, 0), shown.length - 1);

  const choose = (option: Option | undefined) => {
    close();
    option?.choose();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const target = arrowTarget(event, active, shown.length);
    if (target !== undefined) setMoved(target);
    else if (isKey(event, "Enter") || (!filter && isKey(event, " "))) choose(shown[active]);
    else return;
    event.preventDefault();
  };

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the input or the list inside
    <div class="menu" onKeyDown={onKeyDown}>
      {filter && (
        <input
          class="field"
          type="text"
          role="combobox"
          aria-label={filter}
          aria-expanded="true"
          aria-controls={id}
          aria-activedescendant={`${id}-${active}`}
          placeholder={filter}
          value={query}
          onInput={({ currentTarget }) => {
            setQuery(currentTarget.value);
            setMoved(0);
          }}
        />
      )}
      <Options
        {...{ id, label, active, roomy }}
        options={shown}
        focusable={!filter}
        onActive={setMoved}
        onChoose={choose}
      />
      {children}
    </div>
  );
}

export function IconMenu({ icon, ...menu }: { icon: string; label: string; options: Option[]; roomy?: boolean }) {
  return (
    <Popover class="icon-button" label={menu.label} face={<Icon name={icon} />}>
      {(close) => <Menu {...menu} close={close} />}
    </Popover>
  );
}
