import type { Item, ItemOf } from "../../src/protocol/chat-state.ts";
import type { CallResult } from "../../src/protocol/events.ts";
import { PREVIEW_CHARS, PREVIEW_LINES } from "../../src/protocol/panel-limits.ts";
import { act, useQuery } from "../bridge.ts";
import { Fold } from "../controls/fold.tsx";
import { Icon, IconButton } from "../controls/icon.tsx";
import { Button } from "../controls/toolkit.tsx";
import { plural, shortPath } from "../format.ts";
import { Code } from "../markdown/code.tsx";
import { FileLink } from "../markdown/markdown.tsx";
import { useLabels, usePanel } from "../store.ts";
import { Checks } from "./checks.tsx";
import { describeCall, unfinishedAs } from "./describe-call.ts";
import { Diff } from "./diff.tsx";
import { Counts } from "./files.tsx";
import { ChatImage } from "./image.tsx";
import { Output } from "./output.tsx";
import { isRendered, Rendered } from "./rendered.tsx";
import { Reply } from "./reply.tsx";

type CallItem = ItemOf<"call">;

export function CallCard({ item }: { item: CallItem }) {
  const { call, result, status, output } = item;
  const unfinished = result?.code === undefined ? undefined : unfinishedAs(result.code);
  const failed = unfinished === "failed";
  const { icon, verb, subject, path } = describeCall(useLabels(), call, status === "done" && !unfinished);
  const lines = result?.detail?.kind === "diff" ? result.detail.hunks.flatMap((hunk) => hunk.lines) : [];
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  const line = typeof call.args.start_line === "number" ? Math.max(1, Math.floor(call.args.start_line)) : undefined;
  const summary = (
    <>
      {failed ? (
        <Icon name="error" tone="bad" />
      ) : (
        <Icon name={unfinished ? "circle-slash" : status === "running" ? "loading" : icon} />
      )}
      <span class="ellipsis">
        {verb} <span class="subject-text">{path ? shortPath(subject) : subject}</span>
      </span>
      {unfinished && <span class="nowrap">{unfinished}</span>}
      {status === "waiting" && <span class="nowrap">needs your approval</span>}
      {lines.length > 0 && lines.length < PREVIEW_LINES && <Counts added={count("+")} removed={count("-")} />}
    </>
  );
  const stop = call.name === "shell" && status === "running" && (
    <IconButton icon="stop-circle" label="Stop this command" onClick={() => act("stopCommand", { call: call.id })} />
  );
  const aside = path && (
    <span class="on-hover">
      <IconButton icon="go-to-file" label="Open file" onClick={() => act("openFile", { path, line })} />
    </span>
  );

  return (
    <>
      <Fold name={item.key} summary={summary} title={subject} aside={stop || aside}>
        <CallBody item={item} />
      </Fold>
      {output && <Output text={output} follow />}
      {result?.detail?.kind === "checks" && (
        <div class="indented">
          <Checks results={result.detail.results} />
        </div>
      )}
      {result && isRendered(result) && <Rendered result={result} />}
      {result?.code === "gate.failed" && <GateOverride item={item} />}
    </>
  );
}

function CallBody({ item: { call, result } }: { item: CallItem }) {
  const { known } = describeCall(useLabels(), call, true);
  const { command } = call.args;
  const diff = result?.detail?.kind === "diff" && !result.code ? result.detail : undefined;
  const showsArguments = !known || call.fault || (result?.code?.startsWith("edit.") ?? !result);
  return (
    <>
      {typeof command === "string" && known ? (
        <pre class="subject">
          <Code code={command} language="bash" />
        </pre>
      ) : (
        showsArguments && <Output text={JSON.stringify(call.args, null, 2)} language="json" />
      )}
      {diff ? <Diff path={diff.path} hunks={diff.hunks} /> : result && <ResultText id={call.id} result={result} />}
      {diff && diff.hunks.flatMap((hunk) => hunk.lines).length >= PREVIEW_LINES && (
        <p class="muted small">Only the first {PREVIEW_LINES} lines are shown here. The review shows them all.</p>
      )}
      {result?.detail?.kind === "screenshot" && !result.images && (
        <ChatImage path={result.detail.path} label="Screenshot of the page" />
      )}
      {!isRendered(result) &&
        result?.images?.map(({ path }) => <ChatImage key={path} path={path} label="Image from the tool" />)}
      {call.repairs && call.repairs.length > 0 && <p class="muted small">Repaired: {call.repairs.join("; ")}</p>}
    </>
  );
}

function ResultText({ id, result }: { id: string; result: CallResult }) {
  const { value } = useQuery("output", result.text.length >= PREVIEW_CHARS ? { call: id } : undefined);
  const text = value?.text ?? result.text;
  const [saved] = /@output\/[\w./-]*\w/.exec(text) ?? [];
  return (
    <>
      <Output text={text || "(no output)"} />
      {saved && <FileLink place={{ path: saved }}>Open the whole output</FileLink>}
      {!saved && value?.more && (
        <button type="button" class="link" onClick={() => act("openOutput", { call: id })}>
          Open the whole output
        </button>
      )}
    </>
  );
}

/** Offered on the latest failure only, and only while its run can still go on. */
function GateOverride({ item }: { item: CallItem }) {
  const offered = usePanel(({ chat: { run, items, requests } }) => {
    if (!run || run.gatesOverridden || run.status === "completed" || requests.length > 0) return false;
    const latest = items.findLast(
      (other) =>
        other.kind === "commit" ||
        (other.kind === "end" && other.status === "completed") ||
        (other.kind === "call" && other.result?.code === "gate.failed"),
    );
    return latest?.key === item.key;
  });
  return (
    <div class="indented stack">
      <p class="muted clamped">{item.result?.text.split("\n")[0]}</p>
      {offered && (
        <div class="buttons">
          <Button title="Let this run commit although a gate fails" onClick={() => act("overrideGates", {})}>
            Override for this run
          </Button>
        </div>
      )}
    </div>
  );
}

export function Reads({ name, items }: { name: string; items: Item[] }) {
  const calls = items.filter((item) => item.kind === "call");
  const labels = useLabels();
  const parts = [...new Set(calls.map(({ call }) => call.name))].map((tool) => {
    const { file, explores: [one, many] = [tool, tool] } = labels[tool] ?? {};
    const own = calls.filter(({ call }) => call.name === tool);
    return plural(file ? new Set(own.map(({ call }) => call.args[file])).size : own.length, one, many);
  });
  const busy = calls.some(({ status }) => status !== "done");
  const summary = (
    <>
      <Icon name={busy ? "loading" : "search"} />
      <span class="ellipsis">
        {busy ? "Exploring" : "Explored"} <span class="subject-text">{parts.join(", ")}</span>
      </span>
    </>
  );
  return (
    <Fold name={name} summary={summary}>
      <div>
        {items.map((item) =>
          item.kind === "call" ? (
            <CallCard key={item.key} item={item} />
          ) : (
            item.kind === "reply" && <Reply key={item.key} name={item.key} item={item} />
          ),
        )}
      </div>
    </Fold>
  );
}
