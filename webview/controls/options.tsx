import { useLayoutEffect } from "preact/hooks";
import { Icon } from "./icon.tsx";

export interface Option {
  label: string;
  detail?: string;
  icon?: string;
  checked?: boolean;
  choose(): unknown;
}

interface OptionsProps {
  id: string;
  label: string;
  options: Option[];
  active: number;
  /** Puts each detail on a line of its own. */
  roomy?: boolean;
  /** For a list that takes the focus itself, rather than leaving it in an input. */
  focusable?: boolean;
  onActive(index: number): void;
  onChoose(option: Option): void;
}

/** The list of a menu or a completion. Whoever has the focus handles the keys. */
export function Options({ id, label, options, active, roomy, focusable, onActive, onChoose }: OptionsProps) {
  useLayoutEffect(() => document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);
  return (
    <div
      id={id}
      class={roomy ? "options roomy" : "options"}
      role="listbox"
      aria-label={label}
      aria-activedescendant={focusable ? `${id}-${active}` : undefined}
      tabIndex={0}
    >
      {options.map((option, index) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the focus stays on the list or its input
        <div
          key={index}
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          aria-current={option.checked}
          title={option.detail}
          onPointerMove={() => onActive(index)}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onChoose(option)}
        >
          <Icon name={option.checked ? "check" : (option.icon ?? "blank")} />
          <span class="label">{option.label}</span>
          {option.detail && <span class="detail">{option.detail}</span>}
        </div>
      ))}
    </div>
  );
}
