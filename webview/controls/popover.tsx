import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isKey } from "./keys.ts";

const MARGIN = 6;

interface PopoverProps {
  /** The accessible name of the button, and what it shows. */
  label: string;
  face: ComponentChildren;
  class: string;
  children(close: () => void): ComponentChildren;
}

/** A button that opens a floating box, which takes the focus and gives it back. */
export function Popover({ label, face, children, ...props }: PopoverProps) {
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const box = useRef<HTMLDivElement>(null);
  const close = () => {
    button.current?.focus({ preventScroll: true });
    setOpen(false);
  };

  useLayoutEffect(() => {
    const [anchor, element] = [button.current, box.current];
    if (!anchor || !element) return;
    element.showPopover();
    place(element, anchor);
    (element.querySelector<HTMLElement>("input, [tabindex]") ?? element).focus({ preventScroll: true });
    const observer = new ResizeObserver(() => place(element, anchor));
    observer.observe(element);
    return () => observer.disconnect();
  }, [open]);

  return (
    <>
      <button
        ref={button}
        type="button"
        class={props.class}
        aria-label={label}
        aria-haspopup="dialog"
        aria-expanded={open}
        title={label}
        onClick={() => setOpen(!open)}
      >
        {face}
      </button>
      {open && (
        <div
          ref={box}
          class="floating"
          popover="manual"
          role="dialog"
          aria-label={label}
          tabIndex={-1}
          onFocusOut={({ relatedTarget }) => {
            if (relatedTarget !== button.current && !box.current?.contains(relatedTarget as Node)) setOpen(false);
          }}
          onKeyDown={(event) => {
            if (!isKey(event, "Escape")) return;
            event.preventDefault();
            close();
          }}
        >
          {children(close)}
        </div>
      )}
    </>
  );
}

/** On the side of the anchor that has more room, and inside the panel. */
function place(box: HTMLElement, anchor: HTMLElement): void {
  const { top, bottom, left } = anchor.getBoundingClientRect();
  const above = top > innerHeight - bottom;
  Object.assign(box.style, {
    left: `${Math.max(MARGIN, Math.min(left, innerWidth - box.offsetWidth - MARGIN))}px`,
    top: above ? "auto" : `${bottom + 2}px`,
    bottom: above ? `${innerHeight - top + 2}px` : "auto",
    maxHeight: `${Math.min(380, (above ? top : innerHeight - bottom) - 2 * MARGIN)}px`,
  });
}
