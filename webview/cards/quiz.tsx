import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { type Grade, labelsOf, type Quiz, VERDICTS } from "../../src/protocol/quiz.ts";
import { Icon } from "../controls/icon.tsx";
import { useAction } from "../controls/use-action.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { usePanel } from "../store.ts";
import { answer } from "./request.tsx";

const TITLES: Record<Quiz["purpose"], string> = { predict: "Predict", check: "Check your understanding" };
const MARKS = {
  right: { icon: "pass-filled", tone: "good" },
  wrong: { icon: "error", tone: "bad" },
  unknown: { icon: "lightbulb", tone: undefined },
} as const;

/** A quiz, open or closed. Its grade comes with the result of its call, and only once the user has chosen. */
export function QuizCard({ item, quiz, open }: { item: ItemOf<"request">; quiz: Quiz; open: boolean }) {
  const grade = usePanel(({ chat }) => {
    const call = open ? undefined : chat.items.findLast(({ key }) => key === `call:${item.call}`);
    const detail = call?.kind === "call" ? call.result?.detail : undefined;
    return detail?.kind === "grade" ? detail : undefined;
  });
  const labels = labelsOf(quiz.options);

  return (
    <section class={open ? "card quiz asking" : "card quiz"} aria-label="Quiz">
      <header>
        <Icon name="mortar-board" />
        <strong>{TITLES[quiz.purpose]}</strong>
      </header>
      <div class="card-body">
        <Markdown text={quiz.question} />
        {quiz.options.map((option, index) => {
          const shown = { option, label: labels[index] ?? "" };
          return open ? (
            <Choice key={option} id={item.id} {...shown} />
          ) : (
            <Marked key={option} grade={grade} {...shown} />
          );
        })}
        {grade && (
          <div class="stack" role="status">
            <strong>{VERDICTS[grade.verdict]}</strong>
            <Markdown text={grade.explanation} />
          </div>
        )}
        {!open && !grade && (
          <p class="line muted">
            <Icon name={item.answer?.kind === "reply" ? "reply" : "dash"} />
            <span>{item.answer?.kind === "reply" ? item.answer.values.join(", ") : "Not answered."}</span>
          </p>
        )}
      </div>
    </section>
  );
}

interface OptionProps {
  option: string;
  label: string;
}

function Choice({ id, ...shown }: OptionProps & { id: string }) {
  const [choose] = useAction(() => answer(id, { kind: "reply", values: [shown.option] }));
  return (
    <button type="button" class="choice" onClick={choose}>
      <OptionText {...shown} />
    </button>
  );
}

function Marked({ grade, ...shown }: OptionProps & { grade?: Grade }) {
  const [isRight, isChosen] = [grade?.answer === shown.option, grade?.chosen === shown.option];
  const mark = isRight ? MARKS.right : isChosen && grade ? MARKS[grade.verdict] : undefined;
  const words = [isChosen && "Your choice", isRight && "Right answer"].filter(Boolean).join(", ");
  return (
    <div class={`choice ${mark ? `marked ${mark.tone ?? "plain"}-mark` : "muted"}`}>
      <OptionText {...shown} />
      {mark && (
        <span role="img" aria-label={words} title={words}>
          <Icon name={mark.icon} tone={mark.tone} />
        </span>
      )}
    </div>
  );
}

/** Only backticks are markup here: an option such as `__init__` or `*p` must be shown as it is. */
function OptionText({ option, label }: OptionProps) {
  return (
    <>
      <span class="quiz-label">{label}</span>
      <span class="quiz-option">
        {option.split(/`+([^`]+)`+/).map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}
      </span>
    </>
  );
}
