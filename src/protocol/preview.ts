/** Where a previewed page believes that it is. The name never resolves: its paths are those of the draft. */
export const PAGE_ORIGIN = "https://page.invalid";
export const VIEWPORT = { width: 1280, height: 800 };

/** All that a page may load: what it was packed with, and nothing from a network. */
export const PAGE_POLICY: Record<string, string> = {
  "default-src": "'none'",
  "script-src": "'unsafe-inline' 'unsafe-eval' data: blob:",
  "style-src": "'unsafe-inline' data: blob:",
  "font-src": "data: blob:",
  "img-src": "data: blob:",
  "media-src": "data: blob:",
  "connect-src": "data: blob:",
  "form-action": "'none'",
};

export const isPage = (file: string) => /\.x?html?$/i.test(file);

/** A page with its scripts, styles and images inside it, on the lines that it had. */
export interface PackedPage {
  path: string;
  html: string;
}

export interface PageReport {
  /** What the page waited for in vain, if it did not finish. */
  timedOut?: "load" | "probe" | "yield";
  console: string[];
  errors: string[];
  failedLoads: string[];
  probe?: { shown: string; passed: boolean };
}

/** `png` is base64. */
export interface Picture {
  png: string;
  width: number;
  height: number;
  blank: boolean;
}

/** What the host's tools ask of a webview or a browser. Each is the file `webview/tools/<name>.ts`. */
export interface Jobs {
  "run-page": { args: PackedPage & { probe?: string; timeoutMs: number }; result: PageReport };
  "draw-svg": { args: { svg: string }; result: Picture };
  /** `pdf` is base64, and `page` counts from 1. */
  "draw-pdf": { args: { pdf: string; page: number }; result: Pick<Picture, "png"> };
  "draw-diagram": { args: { source: string }; result: Picture & { type: string } };
}

/** A view that answers with this code has done nothing, so the call may go elsewhere. */
export const DECLINED = "webview.declined";
