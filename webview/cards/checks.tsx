import type { CheckResult } from "../../src/protocol/checks.ts";
import { Icon, type Tone } from "../controls/icon.tsx";
import { duration } from "../format.ts";
import { openTest, TestLinks } from "./evidence.tsx";

const LOOKS: Record<CheckResult["status"], { icon: string; tone: Tone; word: string }> = {
  passed: { icon: "pass-filled", tone: "good", word: "passed" },
  failed: { icon: "error", tone: "bad", word: "failed" },
  unverified: { icon: "unverified", tone: "warn", word: "could not be verified" },
  error: { icon: "warning", tone: "bad", word: "could not run" },
};

const AS_BEFORE = { icon: "pass", tone: "warn", word: "failed only as it did before" } as const;

/** A stale result loses its colour: it says nothing about the files as they are now. */
export function Checks({ results }: { results: CheckResult[] }) {
  if (results.length === 0) return null;
  return (
    <ul class="checks" aria-label="Checks">
      {results.map(({ name, status, stale, args, durationMs, tests, failedBefore }) => {
        const { icon, tone, word } = failedBefore ? AS_BEFORE : LOOKS[status];
        return (
          <li key={name} class={stale ? "line muted" : "line"}>
            {stale ? <Icon name="history" /> : <Icon name={icon} tone={tone} />}
            <div class="grow">
              {name} {word}
              {args && args.length > 0 && <span class="muted"> for {args.join(" ")} only</span>}
              {stale && (
                <>
                  {" "}
                  <span class="tag" title="The draft or the workspace has changed since this ran.">
                    stale
                  </span>
                </>
              )}
              {!stale && !failedBefore && <TestLinks tests={tests?.failed ?? []} open={openTest} />}
            </div>
            <span class="muted small nowrap">{duration(durationMs)}</span>
          </li>
        );
      })}
    </ul>
  );
}
