import { RunState } from "../../src/agent/run-state.ts";

/** What a tool's context knows of its run, for tests that call a tool without an engine. `events` gets what it emits. */
export function runFacts(events, more = {}) {
  const state = new RunState();
  let seq = 0;
  const emit = (event) => {
    events.push(event);
    state.apply({ seq: ++seq, at: 0, ...event });
  };
  const run = {
    gates: { state: state.gates, emit },
    checkResults: () => [...state.checks.values()],
    reviewRemarks: (call) => state.conversation.reviewRemarks.get(call),
    hasBackgroundCommands: () => false,
    persist: async () => {},
    ...more,
  };
  return { run, emit };
}
