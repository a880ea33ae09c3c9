import { type Finding, isDoubt, type TestRef } from "../../src/protocol/evidence.ts";
import { describeChanges, describeChecked, describeGates, type Receipt } from "../../src/protocol/receipt.ts";
import { act } from "../bridge.ts";
import { Icon } from "../controls/icon.tsx";
import { current, usePanel } from "../store.ts";

const TESTS_SHOWN = 4;

type Open = (test: { path: string; line?: number }) => void;

export const openTest: Open = (test) =>
  act(current().chat.draft.some(({ path }) => path === test.path) ? "openDiff" : "openFile", test);

/** What the draft's tests show. The review opens before the runs on the old code are done, and this fills in. */
export function DraftEvidence({ stale }: { stale: boolean }) {
  const evidence = usePanel(({ chat }) => chat.evidence);
  if (!evidence) return null;
  return (
    <>
      <Evidence findings={evidence.findings} open={openTest} />
      {stale && evidence.findings.length > 0 && (
        <p class="muted small">That holds for the whole draft, with nothing left out.</p>
      )}
      {evidence.pending && (
        <p class="line muted" role="status">
          <Icon name="loading" />
          <span>Comparing the tests on the old code and the new. You need not wait.</span>
        </p>
      )}
    </>
  );
}

export function Evidence({ findings, open }: { findings: Finding[]; open?: Open }) {
  if (findings.length === 0) return null;
  return (
    <ul class="checks" aria-label="Evidence">
      {findings.map((finding) => {
        const { code, message, path } = finding;
        const { tests = path ? [{ name: path, path }] : [] } = finding;
        const good = code === "tests.red_green";
        return (
          <li key={message + path} class="line">
            {isDoubt(finding) ? (
              <Icon name="warning" tone="warn" />
            ) : good ? (
              <Icon name="beaker" tone="good" />
            ) : (
              <Icon name="info" />
            )}
            <div class="grow">
              {message}
              <TestLinks tests={tests} open={open} />
            </div>
          </li>
        );
      })}
    </ul>
  );
}

export function TestLinks({ tests, open }: { tests: TestRef[]; open?: Open }) {
  if (tests.length === 0) return null;
  return (
    <ul class="test-links small">
      {tests.slice(0, TESTS_SHOWN).map(({ name, path, line }, index) => (
        <li key={`${index}:${name}`}>
          {path && open ? (
            <button
              type="button"
              class="link"
              title={line ? `${path}:${line}` : path}
              onClick={() => open({ path, line })}
            >
              {name}
            </button>
          ) : (
            <span class="muted">{name}</span>
          )}
        </li>
      ))}
      {tests.length > TESTS_SHOWN && <li class="muted">and more</li>}
    </ul>
  );
}

/** The host's account of a run, below the model's. */
export function RunReceipt({ receipt }: { receipt: Receipt }) {
  const gates = describeGates(receipt);
  return (
    <section class="receipt small" aria-label="Receipt">
      <p class="line muted">
        <Icon name="checklist" />
        <span>
          {describeChanges(receipt)} {describeChecked(receipt)}
        </span>
      </p>
      {gates && (
        <p class="line">
          <Icon name="warning" tone="warn" />
          <span>{gates}</span>
        </p>
      )}
      <Evidence findings={receipt.findings} open={openTest} />
    </section>
  );
}
