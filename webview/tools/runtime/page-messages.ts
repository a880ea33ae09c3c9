/** What the scripts that are put before a page tell its stage. The page could forge any of it, to its own cost only. */
export type FromPage =
  | { kind: "console" | "errors" | "failedLoads"; text: string }
  | { kind: "read"; request: number; path: string }
  | { kind: "navigate"; path: string }
  | { kind: "alive" }
  | { kind: "loaded" }
  | { kind: "settled" }
  | { kind: "done"; probe?: { shown: string; passed: boolean } };

export type PageFile = { drydock: "file"; request: number; url?: string; error?: string };
export type ToPage = PageFile | { drydock: "ping" };
