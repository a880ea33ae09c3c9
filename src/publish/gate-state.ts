import type { UndoState } from "../protocol/changes.ts";
import type { CheckResult } from "../protocol/checks.ts";
import type { ChatEvent, EventOf } from "../protocol/events.ts";

/** The gates that a chat must pass because it has changed the workspace, as they were defined at the first change. */
export type Debt = Pick<EventOf<"gates.owed">, "gates" | "sources" | "tree" | "existing">;

/**
 * The part of `RunState` that decides about gates. A rewind takes back what was decided, such as an override. It does
 * not take back what happened to the user's files.
 */
export class GateState {
  private readonly owed: EventOf<"gates.owed">[] = [];
  private readonly commits = new Map<string, { seq: number; state: UndoState }>();
  /** By name and definition. */
  private readonly results = new Map<string, CheckResult>();
  /** Where calls were cut short. What such a call changed may be in no commit. */
  private readonly interruptions: number[] = [];
  private decisions: ChatEvent[] = [];

  apply(event: ChatEvent): void {
    switch (event.type) {
      case "gates.owed":
        this.owed.push(event);
        break;
      case "commit.changed": {
        const { id, state } = event.commit;
        this.commits.set(id, { seq: this.commits.get(id)?.seq ?? event.seq, state });
        break;
      }
      case "check.changed":
        if (!event.result.args?.length)
          this.results.set(keyOf(event.result.name, event.result.definition), event.result);
        break;
      case "call.ended":
        if (event.result.code === "call.interrupted") this.interruptions.push(event.seq);
        break;
      case "run.started":
        if (!event.resumed) this.decisions.push(event);
        break;
      case "request.opened":
        if (event.request.kind === "approval" && event.request.topic === "gate") this.decisions.push(event);
        break;
      case "run.escalated":
      case "gates.failed":
      case "gates.settled":
      case "gates.overridden":
        this.decisions.push(event);
        break;
      case "chat.rewound":
        this.decisions = this.decisions.filter(({ seq }) => seq < event.to);
        break;
    }
  }

  /** The user has overridden the gates for the latest run. */
  get overridden(): boolean {
    return this.latest("gates.overridden") > this.latest("run.started");
  }

  /** The attempts of the latest run that failed since the gates last passed, or since the user was last asked. */
  get failures(): EventOf<"gates.failed">[] {
    const since = this.latest("run.started", "run.escalated", "gates.settled", "request.opened");
    return this.decisions.filter((event) => event.type === "gates.failed").filter(({ seq }) => seq > since);
  }

  /** The last tree that the gates refused in the latest run. */
  get refusedTree(): string | undefined {
    const last = this.decisions.findLast((event) => event.type === "gates.failed");
    return last && last.seq > this.latest("run.started", "run.escalated", "gates.settled") ? last.tree : undefined;
  }

  /** Undefined if nothing is owed, or if all that the chat changed has been undone. */
  get debt(): Debt | undefined {
    const settled = this.latest("gates.settled");
    const open = this.owed.filter(({ seq }) => seq > settled);
    const [first] = open;
    if (!first) return undefined;
    const commits = [...this.commits.values()].filter(({ seq }) => seq > first.seq);
    const allTracked = !open.some(({ untracked }) => untracked) && !this.interruptions.some((seq) => seq > first.seq);
    const lastOwed = open.at(-1)?.seq ?? 0;
    const undone = commits.some(({ seq }) => seq > lastOwed) && commits.every(({ state }) => state === "undone");
    return allTracked && undone ? undefined : first;
  }

  /** The latest run has itself changed the workspace since the gates last passed. */
  get changedInRun(): boolean {
    const since = this.latest("run.started", "gates.settled");
    const committed = [...this.commits.values()].some(({ seq, state }) => seq > since && state !== "undone");
    return committed || (this.debt !== undefined && this.owed.some(({ seq }) => seq > since));
  }

  /** The latest result of the whole check, under this definition. */
  result(name: string, definition: string): CheckResult | undefined {
    return this.results.get(keyOf(name, definition));
  }

  private latest(...types: ChatEvent["type"][]): number {
    return this.decisions.findLast(({ type }) => types.includes(type))?.seq ?? 0;
  }
}

function keyOf(name: string, definition = ""): string {
  return `${definition}/${name}`;
}
