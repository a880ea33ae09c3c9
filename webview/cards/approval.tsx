import { type Approval, spelledOut } from "../../src/protocol/requests.ts";
import { Icon } from "../controls/icon.tsx";
import { Button } from "../controls/toolkit.tsx";
import { Code } from "../markdown/code.tsx";
import { useKept } from "../store.ts";
import { Output } from "./output.tsx";
import { answer, Field, type RequestProps } from "./request.tsx";

const ICONS: Partial<Record<Approval["topic"], string>> = {
  command: "terminal",
  check: "beaker",
  gate: "warning",
  secret: "key",
  server: "server-process",
  host: "globe",
};

export function ApprovalCard({ id, request }: RequestProps<"approval">) {
  const [reason, setReason] = useKept(`reason:${id}`, "");
  return (
    <section class="card asking" aria-label="Approval">
      <header>
        <Icon name={ICONS[request.topic] ?? "shield"} />
        <strong>{request.title}</strong>
      </header>
      <div class="card-body">
        <Subject approval={request} />
        {request.log && <Output text={request.log} follow />}
        <Field label="Reason" placeholder="Reason for rejecting (optional)" value={reason} onChange={setReason} />
        <div class="buttons">
          {request.choices.map(({ id: choice, label }, index) => (
            <Button key={choice} primary={index === 0} onClick={() => answer(id, { kind: "accept", choice })}>
              {label}
            </Button>
          ))}
          <Button onClick={() => answer(id, { kind: "reject", reason: reason.trim() || undefined })}>Reject</Button>
        </div>
      </div>
    </section>
  );
}

/** What is to be allowed: whole, wrapped, and with the characters that could disguise it spelled out. */
export function Subject({ approval: { topic, subject, note } }: { approval: Approval }) {
  return (
    <>
      <pre class="subject">
        <Code code={spelledOut(subject)} language={topic === "command" || topic === "check" ? "bash" : undefined} />
      </pre>
      {note && <p class="muted note">{note}</p>}
    </>
  );
}
