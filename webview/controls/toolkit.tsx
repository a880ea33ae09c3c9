// The toolkit is archived upstream, so this is the one module that knows of it.
import { provideVSCodeDesignSystem, vsCodeButton, vsCodeCheckbox } from "@vscode/webview-ui-toolkit";
import { type ComponentChildren, h } from "preact";
import { useAction } from "./use-action.ts";

provideVSCodeDesignSystem().register(vsCodeButton(), vsCodeCheckbox());

interface ButtonProps {
  children: ComponentChildren;
  onClick(): unknown;
  primary?: boolean;
  disabled?: boolean;
  title?: string;
}

export function Button({ children, onClick, primary, disabled = false, title }: ButtonProps) {
  const [run, busy] = useAction(onClick);
  const props = {
    appearance: primary ? "primary" : "secondary",
    class: busy ? "busy" : undefined,
    disabled,
    title,
    onClick: disabled ? undefined : run,
  };
  return h("vscode-button", props, children);
}

interface CheckboxProps {
  label: string;
  checked: boolean;
  mixed?: boolean;
  /** Leaves the label to screen readers and the tooltip. */
  bare?: boolean;
  onChange(checked: boolean): void;
}

export function Checkbox({ label, checked, mixed = false, bare, onChange }: CheckboxProps) {
  const props = {
    class: bare ? "bare" : undefined,
    title: bare ? label : undefined,
    checked,
    indeterminate: mixed,
    // The element also reports changes that came from these props.
    onchange: ({ target }: Event) => (target as HTMLInputElement).checked !== checked && onChange(!checked),
  };
  return h("vscode-checkbox", props, label);
}
