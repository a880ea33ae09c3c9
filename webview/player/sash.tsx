import { useLayoutEffect, useRef } from "preact/hooks";
import { useKept } from "../store.ts";
import { holderOf } from "../tools/runtime/sandbox.ts";

/** Percent of the panel's height. */
const SHARE = { initial: 40, min: 10, max: 80, step: 5 };
const STEPS: Record<string, number> = { ArrowUp: -SHARE.step, ArrowDown: SHARE.step };

/** The lower edge of the player, which is dragged, or moved with the arrow keys. */
export function Sash() {
  const [share, setShare] = useKept("player", SHARE.initial);
  /** How far below the page the pointer took hold. */
  const grip = useRef(0);
  const resize = (to: number) => setShare(Math.max(SHARE.min, Math.min(SHARE.max, to)));
  useLayoutEffect(() => {
    holderOf("player").style.flexBasis = `${share}%`;
  }, [share]);

  return (
    <hr
      class="sash"
      tabIndex={0}
      aria-label="Height of the page"
      aria-valuemin={SHARE.min}
      aria-valuemax={SHARE.max}
      aria-valuenow={Math.round(share)}
      onPointerDown={({ currentTarget, pointerId, clientY }) => {
        currentTarget.setPointerCapture(pointerId);
        grip.current = clientY - holderOf("player").offsetHeight;
      }}
      onPointerMove={({ currentTarget, pointerId, clientY }) => {
        if (currentTarget.hasPointerCapture(pointerId)) resize((100 * (clientY - grip.current)) / innerHeight);
      }}
      onKeyDown={({ key }) => resize(share + (STEPS[key] ?? 0))}
    />
  );
}
