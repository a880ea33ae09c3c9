import { useEffect, useState } from "preact/hooks";
import { act } from "../bridge.ts";
import { useAction } from "./use-action.ts";

export type Tone = "good" | "bad" | "warn";

export function Icon({ name, tone }: { name: string; tone?: Tone }) {
  const spin = name === "loading" ? "codicon-modifier-spin" : "";
  return <span class={`codicon codicon-${name} ${spin} ${tone ?? ""}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  /** The tooltip, where it says more than the label. */
  hint?: string;
  onClick(): unknown;
  disabled?: boolean;
  expanded?: boolean;
  pressed?: boolean;
  primary?: boolean;
}

export function IconButton({ icon, label, hint, onClick, disabled, expanded, pressed, primary }: IconButtonProps) {
  const [run] = useAction(onClick);
  return (
    <button
      type="button"
      class={primary ? "icon-button primary" : "icon-button"}
      aria-label={label}
      aria-expanded={expanded}
      aria-pressed={pressed}
      title={hint ?? label}
      disabled={disabled}
      onClick={run}
    >
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(() => setCopied(false), 1500) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = () => act("copy", { text }).then(() => setCopied(true));
  return <IconButton icon={copied ? "check" : "copy"} label={label} onClick={copy} />;
}
