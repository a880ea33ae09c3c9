import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { DONT_KNOW, type Grade, labelsOf } from "../../protocol/quiz.ts";
import { hashOf } from "../../storage/blobs.ts";
import { matchKnown } from "../../tools/repair/known-value.ts";
import type { ToolContext, ToolOutput } from "../../tools/tool.ts";
import type { QuizArgs } from "./arguments.ts";
import { MAX_NAME_CHARS } from "./topic-graph.ts";
import { changeGraph } from "./topic-store.ts";

const MAX_OPTIONS = 6;
// A quiz must fit on a card in a narrow side bar.
const MAX_OPTION_CHARS = 400;
const MAX_TEXT_CHARS = 4000;
/** "A) ", "(b) ", "3. ", "A: ", but not "a: ", which is how code is written */
const LABEL = /^\(?([a-zA-Z\d](?=[.)])|[A-Z](?=:)).\s+/;
const OWN_DONT_KNOW = /^(i )?(don['’]?t|do not) know\.?$/i;
const BY_POSITION = /\b(all|none|both|neither) of the (above|below)\b|^(both|neither) [A-F] (and|nor) [A-F]\b/i;
const TWO_LETTERS = /^(?:[Ee]ither )?[A-F] (?:and|or) ([A-F])(?: only)?\.?$/;

/** Validates, asks and grades. The answer stays in the call's arguments until the user has chosen. */
export async function quiz(args: QuizArgs, { ask, chatId, callId, draft }: ToolContext): Promise<ToolOutput> {
  const { question, options: given, answer, explanation } = checked(args);
  // Ordered by hash: the call runs again after a restart, and must then show the same order.
  const rank = (option: string) => hashOf(`${chatId}/${callId}/${option}`);
  const options = [...given.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1)), DONT_KNOW];
  const reply = await ask("quiz", { kind: "quiz", purpose: args.kind, question, options });

  // Whatever else is in this round was written before the reply was known.
  const attention = true;
  if (reply.kind !== "reply") return { text: "The user did not answer.", attention };
  const words = reply.values.join("\n");
  const chosen = chosenOption(words.trim(), options);
  if (chosen === undefined) {
    const lead = "The user chose no option, so nothing was graded and they have not seen the answer. They wrote:";
    return { text: `${lead}\n${words}`, attention };
  }
  const verdict: Grade["verdict"] = chosen === answer ? "right" : chosen === DONT_KNOW ? "unknown" : "wrong";
  const outcome = { right: `Right: ${chosen}`, wrong: `Wrong. They chose: ${chosen}`, unknown: "They did not know." };
  const { topic } = args;
  const standing = topic?.trim()
    ? await changeGraph(draft.workspace.storageDir, (graph) => graph.record(topic, verdict === "right")).catch(
        (error) => `The result was not recorded: ${messageOf(error)}`,
      )
    : "No topic was given, so the result was not recorded.";
  return {
    text: `${outcome[verdict]}\nThe user has now seen the answer and your explanation. ${standing}`,
    detail: { kind: "grade", verdict, chosen, answer, explanation },
    attention,
  };
}

/** The quiz as it will be shown, or `quiz.invalid` with all that is wrong with it. */
function checked(args: QuizArgs): Pick<QuizArgs, "question" | "options" | "answer" | "explanation"> {
  const [question, explanation] = [args.question.trim(), args.explanation.trim()];
  const written = args.options.map((option) => option.trim());
  // The model's own labels would be wrong once the options are shuffled.
  const labelled = written.every((option, index) => positionOf(LABEL.exec(option)?.[1]) === index);
  const bare = labelled ? written.map((option) => option.replace(LABEL, "")) : written;
  const options = bare.filter((option) => !OWN_DONT_KNOW.test(option));
  const answer = answerAmong(args.answer.trim(), written, bare, labelled);
  const looks = options.map((option) => option.replaceAll("`", "").replace(/\s+/g, " ").normalize());

  const faults = [
    !question && "question is empty",
    !explanation && "explanation is empty",
    Math.max(question.length, explanation.length) > MAX_TEXT_CHARS &&
      `question and explanation may have ${MAX_TEXT_CHARS} characters each`,
    (args.topic?.length ?? 0) > MAX_NAME_CHARS && `topic may have ${MAX_NAME_CHARS} characters`,
    (options.length < 2 || options.length > MAX_OPTIONS) && `give 2 to ${MAX_OPTIONS} options, not ${options.length}`,
    looks.some((look) => !look.trim()) && "an option is empty",
    options.some(({ length }) => length > MAX_OPTION_CHARS) && `an option may have ${MAX_OPTION_CHARS} characters`,
    new Set(looks).size < looks.length && "two options are the same",
    options.some((option) => refersToPlace(option, question)) &&
      "options are shuffled, so none may refer to another's place",
    !options.includes(answer) && "answer must be the exact text of one of the options",
  ].filter(Boolean);
  if (faults.length === 0) return { question, options, answer, explanation };
  const list = faults.map((fault) => `- ${fault}`).join("\n");
  throw new DrydockError("quiz.invalid", `The quiz was not shown:\n${list}\nCorrect it and call this tool again.`);
}

/** "A and B" does, unless the question has a B of its own. */
function refersToPlace(option: string, question: string): boolean {
  const letter = TWO_LETTERS.exec(option)?.[1];
  return BY_POSITION.test(option) || (letter !== undefined && !question.split(/\W/).includes(letter));
}

/** A bare number names an option only by its label, since it could count from 0 or from 1. Empty if none is named. */
function answerAmong(answer: string, written: string[], bare: string[], labelled: boolean): string {
  const known = matchKnown(answer, bare) ?? bare[written.indexOf(matchKnown(answer, written) ?? "")];
  const label = /^\(?([a-z]|\d)[.):]?$/i.exec(answer)?.[1];
  const byLabel = label && (labelled || /[A-Z]/.test(label)) && !bare.some(({ length }) => length === 1);
  return known ?? (byLabel ? bare[positionOf(label)] : undefined) ?? "";
}

function positionOf(label: string | undefined): number {
  return label === undefined ? -1 : Number.parseInt(label, 36) - (/\d/.test(label) ? 1 : 10);
}

/** The option that a click or a typed reply names, by its text, its label or both. */
function chosenOption(words: string, options: string[]): string | undefined {
  const label = words.replace(/^\(|[.)]$/g, "").toUpperCase();
  const labels = labelsOf(options);
  const printed = options.map((option, index) => `${labels[index]}. ${option}`);
  const named =
    matchKnown(words, options) ??
    options[labels.indexOf(label)] ??
    options[printed.indexOf(matchKnown(words, printed) ?? "")];
  return named ?? (OWN_DONT_KNOW.test(words) ? DONT_KNOW : undefined);
}
