import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { Icon } from "../controls/icon.tsx";
import { LongText } from "../controls/long-text.tsx";
import { usePanel } from "../store.ts";
import type { Row } from "../transcript/rows.ts";
import { Answered } from "./answered.tsx";
import { ApprovalCard } from "./approval.tsx";
import { Asker } from "./asker.tsx";
import { CallCard, Reads } from "./call.tsx";
import { CommitCard } from "./commit.tsx";
import { End } from "./end.tsx";
import { JobCard } from "./job.tsx";
import { QuestionCard } from "./question.tsx";
import { QuizCard } from "./quiz.tsx";
import { Race } from "./race.tsx";
import { Reply } from "./reply.tsx";
import { ReviewCard } from "./review.tsx";
import { UserMessage } from "./user-message.tsx";

/** Every kind of item gets its card here, and every kind of request below. The compiler insists on both. */
export function Card({ row, name }: { row: Row; name: string }): preact.VNode {
  switch (row.kind) {
    case "user":
      return <UserMessage item={row} />;
    case "reply":
      return <Reply name={name} item={row} />;
    case "call":
      return <CallCard item={row} />;
    case "reads":
      return <Reads name={`reads:${row.key}`} items={row.items} />;
    case "request":
      return (
        <>
          {row.job && row.answer === undefined && <Asker job={row.job} />}
          <RequestCard item={row} />
        </>
      );
    case "commit":
      return <CommitCard item={row} />;
    case "job":
      return <JobCard job={row.job} />;
    case "race":
      return <Race jobs={row.jobs} />;
    case "notice":
      return <Notice icon="info" text={row.text} />;
    case "end":
      return <End item={row} />;
    case "live":
      return <Reply name={name} />;
  }
}

function RequestCard({ item }: { item: ItemOf<"request"> }): preact.VNode {
  const { id, request } = item;
  const open = usePanel(({ chat }) => chat.requests.some((other) => other.id === id));
  if (request.kind === "quiz") return <QuizCard item={item} quiz={request} open={open} />;
  if (!open) return <Answered item={item} />;
  switch (request.kind) {
    case "question":
      return <QuestionCard id={id} request={request} />;
    case "approval":
      return <ApprovalCard id={id} request={request} />;
    case "review":
      return <ReviewCard id={id} request={request} />;
  }
}

function Notice({ icon, text }: { icon: string; text: string }) {
  return (
    <div class="line muted">
      <Icon name={icon} />
      <LongText text={text} />
    </div>
  );
}
