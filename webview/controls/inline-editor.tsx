import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isKey } from "./keys.ts";
import { Button } from "./toolkit.tsx";
import { useAction } from "./use-action.ts";

interface InlineEditorProps {
  label: string;
  initial: string;
  /** The word on the button that confirms. */
  verb: string;
  onSave(text: string): unknown;
  onCancel(): void;
}

/** Edits a text in place. Enter confirms, Shift+Enter breaks the line and Escape cancels. */
export function InlineEditor({ label, initial, verb, onSave, onCancel }: InlineEditorProps) {
  const [text, setText] = useState(initial);
  const input = useRef<HTMLTextAreaElement>(null);
  const [save] = useAction(() => text.trim() && onSave(text));
  useLayoutEffect(() => {
    input.current?.focus();
    input.current?.setSelectionRange(initial.length, initial.length);
  }, []);

  const onKeyDown = (event: KeyboardEvent) => {
    if (isKey(event, "Enter") && !event.shiftKey) save();
    else if (isKey(event, "Escape")) onCancel();
    else return;
    event.preventDefault();
  };

  return (
    <div class="inline-editor">
      <textarea
        ref={input}
        class="field"
        rows={1}
        aria-label={label}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="buttons">
        <Button primary disabled={!text.trim()} onClick={save}>
          {verb}
        </Button>
        <Button onClick={onCancel}>Cancel</Button>
      </div>
    </div>
  );
}
