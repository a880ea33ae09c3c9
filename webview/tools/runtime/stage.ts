import { DrydockError } from "../../../src/protocol/errors.ts";
import { DECLINED, VIEWPORT } from "../../../src/protocol/preview.ts";
import { FILL, type Frame, holderOf, openSandbox, scriptOf, scriptTag } from "./sandbox.ts";

const TRIAL = { spinMs: 60, waitMs: 2000, attempts: 3 };
const WORK_TIMEOUT_MS = 30_000;

/** The page is there for its frames alone, so they show, and stay after their job for a screenshot. */
let shown = false;

export function showStage(): void {
  shown = true;
}

/** Runs HTML in a sandbox on the stage, where the user neither sees nor reaches it. */
export function openFrame<Incoming, Outgoing = never>(html: string, receive: (m: Incoming) => void): Frame<Outgoing> {
  const stage = holderOf("stage");
  // A frame that is hidden or off the screen gets no animation frames, so it is made transparent instead.
  const unseen = `width:${VIEWPORT.width}px;height:${VIEWPORT.height}px;opacity:0;pointer-events:none;z-index:-1`;
  stage.style.cssText = shown ? FILL : `${FILL};${unseen}`;
  stage.inert = !shown;
  const frame = openSandbox<Incoming, Outgoing>(stage, html, receive);
  return shown ? { ...frame, remove: frame.ignore } : frame;
}

/** Resolves to undefined if the time runs out first. */
export function within<T>(ms: number, signal: AbortSignal, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const timer = setTimeout(() => resolve(undefined), ms);
    signal.addEventListener("abort", () => reject(signal.reason));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/**
 * Declines the job unless a frame runs on a thread of its own, since an endless loop would otherwise freeze the chat.
 * That depends on the browser and its settings, so it is tried: this page's clock must tick while a frame is busy.
 */
export async function requireOwnThread(signal: AbortSignal): Promise<void> {
  if (shown) return;
  const spin = (ms: number) => {
    const start = Date.now();
    while (Date.now() < start + ms);
    parent.postMessage([start, Date.now()], "*");
  };
  for (let attempt = 1; attempt <= TRIAL.attempts; attempt++) {
    const ticks: number[] = [];
    const clock = setInterval(() => ticks.push(Date.now()), 5);
    const busy = Promise.withResolvers<[number, number]>();
    const frame = openFrame(scriptOf(spin, TRIAL.spinMs * attempt), busy.resolve);
    try {
      const [start, end] = (await within(TRIAL.waitMs, signal, busy.promise)) ?? [0, 0];
      if (ticks.some((tick) => tick > start + 2 && tick < end - 2)) return;
    } finally {
      clearInterval(clock);
      frame.remove();
    }
  }
  throw new DrydockError(DECLINED, "Frames share this view's thread.");
}

/**
 * Calls `work` in a fresh frame, after `library` has run there. It is sent as text, so it can use no outer name. What
 * it throws comes back under `code`.
 */
export async function inFrame<Args extends unknown[], Result>(
  { signal, code, library = "" }: { signal: AbortSignal; code: string; library?: string },
  work: (...args: Args) => Promise<Result>,
  ...args: Args
): Promise<Result> {
  await requireOwnThread(signal);
  const reply = Promise.withResolvers<{ value: Result } | { error: string }>();
  const run = `onload = () => (${work})(...${JSON.stringify(args)})
    .then((value) => ({ value }), (error) => ({ error: String(error?.message ?? error) }))
    .then((outcome) => parent.postMessage(outcome, "*"))`;
  const frame = openFrame(`<body>${scriptTag(library)}${scriptTag(run)}`, reply.resolve);
  const outcome = await within(WORK_TIMEOUT_MS, signal, reply.promise).finally(frame.remove);
  if (!outcome) {
    throw new DrydockError("preview.timeout", `Drawing took over ${WORK_TIMEOUT_MS / 1000} s. Make it simpler.`);
  }
  if ("error" in outcome) throw new DrydockError(code, outcome.error);
  return outcome.value;
}
