import { useRef } from "preact/hooks";
import { useRedraw } from "../store.ts";

/** Wraps a handler so that a second click does nothing until the promise of the first has settled. */
export function useAction(action: () => unknown): [run: () => void, busy: boolean] {
  const busy = useRef(false);
  const redraw = useRedraw();
  const set = (value: boolean) => {
    busy.current = value;
    redraw();
  };
  const run = () => {
    if (busy.current) return;
    const result = action();
    if (!(result instanceof Promise)) return;
    set(true);
    void result.finally(() => set(false));
  };
  return [run, busy.current];
}
