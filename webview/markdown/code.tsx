import { useEffect, useState } from "preact/hooks";

/** Highlighting more than this at once would hold up a frame. */
export const MAX_HIGHLIGHTED_CHARS = 12_000;
/** Streaming code is coloured this often; what came since shows plain. */
const REFRESH_MS = 150;

let queue: Promise<unknown> = Promise.resolve();

/** Runs highlighting jobs one to a task, so that a screenful of them never blocks typing or scrolling. */
export function whenHighlighterIsFree(job: (highlighter: typeof import("./highlighter.ts")) => void): void {
  queue = queue
    .then(() => import("./highlighter.ts"))
    .then(job)
    // Plain code is a fine fallback for a highlighter that fails.
    .catch(console.error)
    .then(() => new Promise((next) => setTimeout(next)));
}

/** Code that shows at once and is coloured when the highlighter has loaded. */
export function Code({ code, language }: { code: string; language?: string }) {
  const [done, setDone] = useState({ code: "", html: "", at: 0 });
  const head = code.slice(0, MAX_HIGHLIGHTED_CHARS);
  useEffect(() => {
    if (!language) return;
    let wanted = true;
    const job = () =>
      whenHighlighterIsFree(({ highlight }) => {
        const html = wanted && highlight(head, language);
        if (html) setDone({ code: head, html, at: Date.now() });
      });
    const timer = setTimeout(job, Math.max(0, done.at + REFRESH_MS - Date.now()));
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [head, language]);

  const coloured = code.startsWith(done.code) ? done : { code: "", html: "" };
  return (
    <code>
      <span dangerouslySetInnerHTML={{ __html: coloured.html }} />
      {code.slice(coloured.code.length)}
    </code>
  );
}
