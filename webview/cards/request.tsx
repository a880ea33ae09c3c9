import type { Answer, UserRequest } from "../../src/protocol/requests.ts";
import { act } from "../bridge.ts";
import { isKey } from "../controls/keys.ts";
import { raise } from "../store.ts";

export interface RequestProps<K extends UserRequest["kind"]> {
  id: string;
  request: Extract<UserRequest, { kind: K }>;
}

/** The card goes away with its answer, so the focus that was on it moves to the input. */
export function answer(id: string, given: Answer): Promise<unknown> {
  raise("showLatest");
  raise("focusInput");
  return act("answer", { id, answer: given });
}

interface FieldProps {
  label: string;
  placeholder: string;
  value: string;
  onChange(value: string): void;
  onEnter?(): void;
  onBlur?(): void;
}

export function Field({ label, placeholder, value, onChange, onEnter, onBlur }: FieldProps) {
  return (
    <input
      class="field"
      type="text"
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
      onBlur={onBlur}
      onKeyDown={(event) => isKey(event, "Enter") && onEnter?.()}
    />
  );
}
