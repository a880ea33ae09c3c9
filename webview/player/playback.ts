import { messageOf } from "../../src/protocol/errors.ts";
import type { PackedPage } from "../../src/protocol/preview.ts";
import { call } from "../bridge.ts";
import { openPage } from "../tools/runtime/page-frame.ts";
import type { FromPage, ToPage } from "../tools/runtime/page-messages.ts";
import type { Frame } from "../tools/runtime/sandbox.ts";

/** Pings go out once a second. They are counted and not timed, since timers slow down in a hidden panel. */
const MAX_MISSED_PINGS = 10;
const STUCK = `The page was stopped, since it did not answer for ${MAX_MISSED_PINGS} s. A script never ended, or it went to another address.`;

export interface PlaybackState {
  path: string;
  /** Why the page is not showing, or its latest error. */
  problem?: string;
}

/** Runs a page in the player's frame, and then the pages that its links lead to. */
export class Playback {
  private frame?: Frame<ToPage>;
  private watchdog?: ReturnType<typeof setInterval>;
  private missed = 0;
  /** Only the latest load may show its page. */
  private loads = 0;

  constructor(
    private path: string,
    private readonly changed: (state: PlaybackState) => void,
  ) {
    this.report(undefined);
    void this.load(path);
  }

  stop(): void {
    this.loads++;
    clearInterval(this.watchdog);
    this.frame?.remove();
  }

  /** A link that leads nowhere leaves the page as it is. */
  private async load(path: string): Promise<void> {
    const load = ++this.loads;
    try {
      const page = await call("page", { path });
      if (load === this.loads) this.show(page);
    } catch (error) {
      if (load === this.loads) this.report(messageOf(error));
    }
  }

  private show(page: PackedPage): void {
    this.stop();
    this.path = page.path;
    this.report(undefined);
    const readFile = (path: string) => call("pageFile", { path });
    const frame = openPage(page, { live: true, readFile, receive: (message) => this.receive(message) });
    frame.focus();
    this.frame = frame;
    this.missed = 0;
    // Sandboxes may share a process, so one that is stuck has to go, or the agent's previews would hang with it.
    this.watchdog = setInterval(() => {
      if (this.missed++ < MAX_MISSED_PINGS) return frame.post({ drydock: "ping" });
      this.stop();
      this.report(STUCK);
    }, 1000);
  }

  private receive(message: FromPage): void {
    if (message.kind === "alive") this.missed = 0;
    else if (message.kind === "navigate") void this.load(String(message.path));
    else if (message.kind === "errors") this.report(String(message.text));
    else if (message.kind === "failedLoads") this.report(`Failed to load ${message.text}`);
  }

  private report(problem: string | undefined): void {
    this.changed({ path: this.path, problem });
  }
}
