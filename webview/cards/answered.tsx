import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { Icon } from "../controls/icon.tsx";
import { plural, splitPath } from "../format.ts";
import { FileLink, Markdown } from "../markdown/markdown.tsx";

/** What remains of a request once it is closed. */
export function Answered({ item }: { item: ItemOf<"request"> }) {
  const { request, answer } = item;
  const reason = answer && "reason" in answer && answer.reason;
  return (
    <>
      {request.kind === "question" && <Markdown text={request.question} />}
      <p class="line muted">
        <Icon
          name={
            { reply: "reply", revise: "comment", accept: "check", reject: "close", skip: "dash" }[
              answer?.kind ?? "skip"
            ]
          }
        />
        <span class="clamped">
          {outcome(item)}
          {reason && ` “${reason}”`}
        </span>
      </p>
      {answer?.kind === "revise" &&
        answer.comments?.map(({ path, line, text }, index) => (
          <p key={index} class="indented muted clamped">
            <FileLink place={{ path, line }}>
              {splitPath(path).name}:{line}
            </FileLink>{" "}
            {text}
          </p>
        ))}
    </>
  );
}

function outcome({ request, answer = { kind: "skip" } }: ItemOf<"request">): string {
  if (answer.kind === "reply") return answer.values.join(", ");
  if (answer.kind === "revise") return "You asked for changes.";
  if (request.kind === "approval") {
    return `${{ accept: "Allowed", reject: "Rejected", skip: "Not decided" }[answer.kind]}: ${request.subject}`;
  }
  if (request.kind !== "review") return "Not answered.";
  if (answer.kind === "skip") return "The draft was not reviewed.";
  if (answer.kind === "reject" && request.command) return "You skipped the command. The draft is kept.";
  if (answer.kind === "reject") return `You rejected the changes to ${plural(request.files.length, "file")}.`;
  if (answer.withoutCommit) return "You ran the command without the draft.";
  const left = (answer.rejected ?? []).map(({ path, hunks }) =>
    hunks ? `${plural(hunks.length, "hunk")} of ${path}` : path,
  );
  return left.length > 0 ? `You left out ${left.join(", ")}.` : "You accepted the changes.";
}
