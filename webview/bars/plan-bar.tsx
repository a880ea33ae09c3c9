import { Fold } from "../controls/fold.tsx";
import { Icon } from "../controls/icon.tsx";
import { usePanel } from "../store.ts";

const ICONS = { todo: "circle-large-outline", doing: "circle-large-filled", done: "pass-filled" };
const WORDS = { todo: "To do", doing: "In progress", done: "Done" };

export function PlanBar() {
  const steps = usePanel(({ chat }) => chat.plan);
  const asking = usePanel(({ chat }) => chat.requests.length > 0);
  if (steps.length === 0) return null;
  const done = steps.filter(({ status }) => status === "done").length;
  const summary = (
    <>
      <Icon name="checklist" />
      <span class="ellipsis">
        <span class="subject-text">
          Plan {done}/{steps.length}
        </span>{" "}
        {steps.find(({ status }) => status === "doing")?.text}
      </span>
    </>
  );
  return (
    <section class="bar" aria-label="Plan">
      <Fold name="plan" summary={summary} open={done < steps.length && !asking}>
        <ol class="plan">
          {steps.map(({ text, status }, index) => (
            <li key={index} class={`line ${status}`}>
              <Icon name={ICONS[status]} tone={status === "done" ? "good" : undefined} />
              <span class="visually-hidden">{WORDS[status]}: </span>
              <span>{text}</span>
            </li>
          ))}
        </ol>
      </Fold>
    </section>
  );
}
