import { Icon } from "../controls/icon.tsx";
import { Button, Checkbox } from "../controls/toolkit.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { useKept } from "../store.ts";
import { answer, Field, type RequestProps } from "./request.tsx";

export function QuestionCard({ id, request: { question, options = [], multiSelect } }: RequestProps<"question">) {
  const [ticked, setTicked] = useKept<string[]>(`ticked:${id}`, []);
  const [words, setWords] = useKept(`words:${id}`, "");
  const values = [...options.filter((option) => ticked.includes(option)), ...(words.trim() ? [words.trim()] : [])];
  const reply = (chosen: string[]) => chosen.length > 0 && answer(id, { kind: "reply", values: chosen });

  return (
    <section class="card asking" aria-label="Question">
      <header>
        <Icon name="question" />
        <Markdown text={question} />
      </header>
      <div class="card-body">
        {options.map((option) =>
          multiSelect ? (
            <Checkbox
              key={option}
              label={option}
              checked={ticked.includes(option)}
              onChange={(on) => setTicked(on ? [...ticked, option] : ticked.filter((other) => other !== option))}
            />
          ) : (
            <button key={option} type="button" class="choice" onClick={() => reply([option])}>
              {option}
            </button>
          ),
        )}
        <div class="field-row">
          <Field
            label="Your answer"
            placeholder={options.length > 0 ? "Something else" : "Your answer"}
            value={words}
            onChange={setWords}
            onEnter={() => reply(values)}
          />
          <Button primary disabled={values.length === 0} onClick={() => reply(values)}>
            Answer
          </Button>
        </div>
      </div>
    </section>
  );
}
