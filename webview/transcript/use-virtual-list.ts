import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useRedraw } from "../store.ts";

const ESTIMATED_ROW_PX = 64;
const AT_END_PX = 6;

/**
 * Renders only the rows in view, and follows the end for as long as the user stays there. Scrolling up or opening a
 * fold means that they are reading, and from then on nothing moves what they see.
 */
export function useVirtualList(scroller: RefObject<HTMLElement | null>, keys: readonly string[]) {
  const redraw = useRedraw();
  const following = useRef(true);
  const lastTop = useRef(0);
  /** The list also scrolls by itself as rows are measured; only a scroll soon after an input is the user's. */
  const touchedAt = useRef(0);
  const options = {
    count: keys.length,
    getItemKey: useCallback((index: number) => keys[index] ?? String(index), [keys]),
    getScrollElement: () => scroller.current,
    estimateSize: () => ESTIMATED_ROW_PX,
    initialOffset: () => keys.length * ESTIMATED_ROW_PX,
    overscan: 4,
    // Keeps the view still when older rows are added above. Following the end is done here instead.
    anchorTo: "end" as const,
    scrollEndThreshold: Number.NEGATIVE_INFINITY,
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
    onChange: redraw,
  };
  const [list] = useState(() => new Virtualizer<HTMLElement, HTMLElement, string>(options));
  list.setOptions(options);

  const distanceToEnd = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement) =>
    scrollHeight - scrollTop - clientHeight;

  function setFollowing(value: boolean) {
    if (following.current !== value) redraw();
    following.current = value;
  }

  /** Also called before following, since a render can come between the user's scroll and its event. */
  function onScroll() {
    const element = scroller.current;
    if (!element) return;
    const moved = element.scrollTop - lastTop.current;
    lastTop.current = element.scrollTop;
    if (moved > 0 && distanceToEnd(element) <= AT_END_PX) setFollowing(true);
    else if (moved < 0 && distanceToEnd(element) > AT_END_PX && Date.now() - touchedAt.current < 1000) {
      setFollowing(false);
    }
  }

  function follow() {
    const element = scroller.current;
    onScroll();
    if (!element || !following.current) return;
    element.scrollTop = element.scrollHeight;
    lastTop.current = element.scrollTop;
  }

  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => {
    list._willUpdate();
    follow();
  });

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const observer = new ResizeObserver(follow);
    observer.observe(element);
    const touch = () => {
      touchedAt.current = Date.now();
    };
    for (const type of ["wheel", "pointerdown", "pointermove", "keydown", "touchmove", "focusin"]) {
      element.addEventListener(type, touch, { passive: true });
    }
    element.addEventListener("scroll", onScroll, { passive: true });
    element.addEventListener("click", ({ target }) => {
      if ((target as Element).closest("[aria-expanded]:not([aria-haspopup])")) setFollowing(false);
    });
    return () => observer.disconnect();
  }, []);

  return {
    list,
    /** The user has left the end, and there is something below. */
    away: !following.current && scroller.current !== null && distanceToEnd(scroller.current) > AT_END_PX,
    toEnd() {
      setFollowing(true);
      follow();
    },
  };
}
