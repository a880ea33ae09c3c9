import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { act } from "../bridge.ts";
import { IconButton } from "../controls/icon.tsx";
import { isKey } from "../controls/keys.ts";
import { Options } from "../controls/options.tsx";
import { current, isRunning, type PanelState, update, usePanel } from "../store.ts";
import { Chips } from "./chips.tsx";
import { attachFiles } from "./files.ts";
import { Meter } from "./meter.tsx";
import { ModelPicker, ProfilePicker, ThinkingPicker } from "./pickers.tsx";
import { isAsked, sendTyped } from "./sending.ts";
import { useCompletion } from "./use-completion.ts";

const LIST_ID = "completions";

export function Composer() {
  const text = usePanel((state) => state.text);
  const sendable = usePanel((state) => state.text.trim() !== "" || state.chips.length > 0);
  const running = usePanel(isRunning);
  const placeholder = usePanel(placeholderOf);
  const focusInput = usePanel((state) => state.focusInput);
  const input = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState(0);
  const [focused, setFocused] = useState(false);
  const completion = useCompletion(focused ? text : "", caret, replace);
  const completing = completion.options.length > 0;

  useLayoutEffect(() => {
    if (focusInput > 0 || document.hasFocus()) input.current?.focus();
  }, [focusInput]);

  // VS Code gives the focus to the page when the user opens the view; it belongs in the input.
  useLayoutEffect(() => {
    const pass = () =>
      setTimeout(() => document.activeElement === document.body && !hasSelection() && input.current?.focus());
    window.addEventListener("focus", pass);
    return () => window.removeEventListener("focus", pass);
  }, []);

  function sync({ value, selectionEnd }: HTMLTextAreaElement): void {
    update({ text: value });
    setCaret(selectionEnd);
  }

  function replace(start: number, inserted: string): void {
    const element = input.current;
    if (!element) return;
    element.focus();
    element.setRangeText(inserted, start, element.selectionEnd, "end");
    sync(element);
  }

  function send(delivery: "steer" | "queue"): void {
    void sendTyped(delivery);
    input.current?.focus();
  }

  /** Steps through earlier prompts, but only from an empty input or one of them, so nothing typed is lost. */
  function recall(element: HTMLTextAreaElement, step: 1 | -1): boolean {
    const prompts = ["", ...(current().setup?.prompts ?? [])];
    const index = prompts.indexOf(element.value);
    const passed =
      step === 1 ? element.value.slice(0, element.selectionStart) : element.value.slice(element.selectionEnd);
    const prompt = index < 0 || passed.includes("\n") ? undefined : prompts[index + step];
    if (prompt === undefined) return false;
    element.value = prompt;
    sync(element);
    // A recalled command or mention must not open the list, which would take the arrow keys.
    setCaret(0);
    return true;
  }

  function handleKey(event: KeyboardEvent, element: HTMLTextAreaElement): boolean {
    if (completion.handleKey(event)) return true;
    if (event.shiftKey) return false;
    if (isKey(event, "ArrowUp")) return recall(element, 1);
    if (isKey(event, "ArrowDown")) return recall(element, -1);
    if (!isKey(event, "Enter")) return false;
    send(event.altKey ? "queue" : "steer");
    return true;
  }

  const mention = () => {
    const at = input.current?.selectionEnd ?? 0;
    replace(at, /\S/.test(text[at - 1] ?? "") ? " @" : "@");
  };

  return (
    <div class="composer">
      {completing && (
        <div class="floating completions">
          <Options
            id={LIST_ID}
            label="Suggestions"
            options={completion.options}
            active={completion.active}
            onActive={completion.setActive}
            onChoose={(option) => option.choose()}
          />
        </div>
      )}
      <Chips />
      <textarea
        ref={input}
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={completing ? LIST_ID : undefined}
        aria-activedescendant={completion.active >= 0 ? `${LIST_ID}-${completion.active}` : undefined}
        placeholder={placeholder}
        value={text}
        onInput={({ currentTarget }) => sync(currentTarget)}
        onClick={({ currentTarget }) => setCaret(currentTarget.selectionEnd)}
        onKeyUp={({ key, currentTarget }) => /Left|Right|Home|End/.test(key) && setCaret(currentTarget.selectionEnd)}
        onKeyDown={(event) => handleKey(event, event.currentTarget) && event.preventDefault()}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onPaste={(event) => {
          const { files = [], types = [] } = event.clipboardData ?? {};
          // Office programs put a picture of copied text beside the text itself.
          if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
          event.preventDefault();
          attachFiles(files);
        }}
      />
      <div class="composer-tools">
        <IconButton icon="add" label="Add context" hint="Add context (@)" onClick={mention} />
        {running && sendable ? (
          <span class="muted small ellipsis">Alt+Enter queues</span>
        ) : (
          <>
            <ProfilePicker />
            <ModelPicker />
            <ThinkingPicker />
          </>
        )}
        <span class="grow" />
        <Meter />
        {running && sendable && (
          <IconButton
            icon="list-ordered"
            label="Queue"
            hint="Queue for after this run (Alt+Enter)"
            onClick={() => send("queue")}
          />
        )}
        {running && <IconButton icon="stop-circle" label="Stop" hint="Stop (Escape)" onClick={() => act("stop", {})} />}
        {(sendable || !running) && (
          <IconButton
            primary
            icon="arrow-up"
            label="Send"
            hint="Send (Enter)"
            disabled={!sendable}
            onClick={() => send("steer")}
          />
        )}
      </div>
    </div>
  );
}

const hasSelection = () => getSelection()?.type === "Range";

function placeholderOf(state: PanelState): string {
  const { requests, items } = state.chat;
  if (isAsked(state)) return "Answer the question";
  if (requests.length > 0) return "Decide above, or send a message";
  if (isRunning(state)) return "Steer, or queue a follow-up";
  return items.length > 0 ? "Ask for a follow-up" : "Describe a change. @ adds context";
}
