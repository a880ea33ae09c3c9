import fs from "node:fs/promises";
import path from "node:path";
import { logged } from "../platform/log.ts";
import { ifExists } from "../storage/files.ts";

/** Hours of streaming, yet small enough to open in an editor or attach to a bug report. */
export const MAX_LOG_BYTES = 20_000_000;

/**
 * Raw provider events as JSON lines, without keys. A full log drops its older half, since the latest events are the
 * ones wanted. It is an aid to debugging, so a failure to write it never fails a run.
 */
export class ProviderLog {
  private pending: string[] = [];
  private writing = Promise.resolve();

  constructor(
    private readonly file: string,
    private readonly redact: (text: string) => string,
  ) {}

  mark(label: string): void {
    this.add({ marker: label });
  }

  /** Takes its copy of `data` at once: stream repair changes events afterwards. */
  write(agent: string, data: unknown): void {
    this.add({ agent, data });
  }

  flush(): Promise<void> {
    return this.writing;
  }

  private add(entry: object): void {
    const line = this.redact(JSON.stringify({ at: new Date().toISOString(), ...entry }));
    if (this.pending.push(`${line}\n`) > 1) return;
    this.writing = this.writing.then(() => this.append()).catch(logged("Writing the provider log"));
  }

  private async append(): Promise<void> {
    const bytes = Buffer.from(this.pending.splice(0).join(""));
    await fs.mkdir(path.dirname(this.file), { recursive: true, mode: 0o700 });
    const { size } = (await ifExists(fs.stat(this.file))) ?? { size: 0 };
    if (size + bytes.length <= MAX_LOG_BYTES) return fs.appendFile(this.file, bytes, { mode: 0o600 });
    const all = Buffer.concat([size > 0 ? await fs.readFile(this.file) : Buffer.alloc(0), bytes]);
    const newer = all.subarray(all.indexOf("\n", all.length - MAX_LOG_BYTES / 2) + 1);
    await fs.writeFile(this.file, newer, { mode: 0o600 });
  }
}
