import type { FromPage } from "./page-messages.ts";

/** Runs in the frame, before the page at `path`. It reports the console and errors, and then runs the probe. */
export function watchPage(path: string, probe: string): void {
  const [settleMs, afterProbeMs, maxChars, maxMessages] = [400, 100, 2000, 500];
  const stage = parent;
  const wait = setTimeout.bind(window);
  const pause = (ms: number) => new Promise((done) => wait(done, ms));
  const tell = (message: FromPage) => stage.postMessage(message, "*");
  const sent = { console: 0, errors: 0 };
  const report = (kind: keyof typeof sent, text: string) => {
    if (sent[kind]++ < maxMessages) tell({ kind, text: text.slice(0, maxChars) });
  };

  function show(value: unknown): string {
    if (value instanceof Error) return `${value.name}: ${value.message}`;
    if (value instanceof Element) return value.outerHTML;
    if (typeof value !== "object" || value === null) return String(value);
    try {
      return JSON.stringify(value, (_, part) => {
        if (part instanceof Map || part instanceof Set || part instanceof NodeList) return Array.from<unknown>(part);
        return part instanceof Element || part instanceof Error || typeof part === "bigint" ? show(part) : part;
      });
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  /** The first place in a stack that is in one of the page's own files. */
  function placeOf(stack: unknown): string {
    const [, name, line] = /(?:about:srcdoc[^\s:]*|;name=([^;]*);[^\s:]*):(\d+)/.exec(String(stack)) ?? [];
    return line ? ` (${name ? decodeURIComponent(name) : path}:${line})` : "";
  }

  for (const level of ["log", "info", "debug", "warn", "error", "table"] as const) {
    console[level] = (...values: unknown[]) => {
      const text = values.map(show).join(" ");
      if (level === "error") report("errors", `console.error: ${text}${placeOf(new Error().stack)}`);
      else report("console", level === "warn" ? `warning: ${text}` : text);
    };
  }
  console.assert = (holds, ...values) => void (holds || console.error("Assertion failed", ...values));
  addEventListener("error", ({ message, filename, lineno, error }) => {
    // Browsers raise this as a notice, in pages that work.
    if (message?.startsWith("ResizeObserver loop")) return;
    report("errors", message + (placeOf(`${filename}:${lineno}`) || placeOf(error?.stack)));
  });
  addEventListener("unhandledrejection", ({ reason }) => {
    report("errors", `Unhandled rejection: ${show(reason)}${placeOf(reason?.stack)}`);
  });

  /** An expression, statements whose last gives the value, or the body of an async function. */
  async function runProbe(): Promise<{ shown: string; passed: boolean }> {
    // biome-ignore lint/security/noGlobalEval: a probe is code, and must see the page's top-level names.
    const evaluate = window.eval;
    const parses = (code: string) => {
      try {
        return Boolean(new Function(code));
      } catch {
        return false;
      }
    };
    const bare = probe.replace(/;\s*$/, "");
    const endings = [...bare.matchAll(/[;\n]/g)].map(({ index }) => index + 1).reverse();
    const body = [0, ...endings]
      .map((at) => `(async () => {${bare.slice(0, at)}; return (${bare.slice(at)}\n)})`)
      .find(parses);
    try {
      const first = await evaluate(body ?? `(async () => {${probe}\n})`)();
      const value = typeof first === "function" ? await first() : first;
      const shown = typeof value === "string" ? JSON.stringify(value) : show(value);
      return { shown: shown.slice(0, maxChars * 4), passed: value !== false && value !== null };
    } catch (error) {
      return { shown: `it threw ${show(error)}`, passed: false };
    }
  }

  addEventListener("beforeunload", () => {
    report("errors", "The page reloaded or went to another address, which a preview cannot follow.");
    tell({ kind: "done" });
  });
  addEventListener("load", async () => {
    tell({ kind: "loaded" });
    await pause(settleMs);
    tell({ kind: "settled" });
    const result = probe ? await runProbe() : undefined;
    await pause(afterProbeMs);
    tell({ kind: "done", probe: result });
  });
}
