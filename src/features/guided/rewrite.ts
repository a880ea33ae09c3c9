import type { Agent } from "../../agent/agent.ts";
import { RULE_TOPIC } from "../../agent/run-state.ts";
import { estimateTokens } from "../../models/tokens.ts";
import { codeOf } from "../../protocol/errors.ts";
import { clip, isBlank } from "../../workspace/text/lines.ts";
import { refusePlaceholders } from "../../workspace/text/placeholder.ts";
import { withExport } from "./imports.ts";
import { beyond, MAX_FILES } from "./locate.ts";
import { mergeAnswer, shownLines } from "./merge-answer.ts";
import { declaredName, definedName, kindOf, type Part, sizeOf, type TextFile } from "./outline.ts";
import { chooseRegions, MAX_REGION_CHARS, newDefinition, pad } from "./regions.ts";
import { choose, fenced, writeCode } from "./small-model.ts";
import { newSyntaxError } from "./syntax.ts";
import { describeTask, fixesBug, fixesTests, namePattern, nameToUse, onlyAdds, removes, type Task } from "./task.ts";

/** Requests for one region. */
const MAX_ANSWERS = 3;
const MAX_CANDIDATES = 5;
/** What a reply may add to the region's own length. */
const NEW_TOKENS = 400;
const NEW_FILE_TOKENS = 1200;

export interface Rewrite {
  task: Task;
  /** Shown before the file: other files' code, a failing test, a check's output. */
  context: string[];
  /** The task is spread over several files, so this one may need little or nothing. */
  isShared: boolean;
  /** An earlier try failed its checks. */
  isRetry: boolean;
}

/** A file's lines once the model has done the task in it. They are the same if it found nothing to change. */
export async function rewrite(agent: Agent, file: TextFile, job: Rewrite): Promise<string[]> {
  const regions = await regionsOf(agent, file, job.task);
  if (regions.length > MAX_FILES) {
    throw beyond(
      `This would change ${regions.length} places in ${file.path}, and guided mode changes at most ${MAX_FILES}. Name the functions to begin with.`,
    );
  }
  let { lines } = file;
  for (const { start, end, parents } of regions) {
    const shift = lines.length - file.lines.length;
    const region = { start: start + shift, end: end + shift, parents };
    lines = await rewriteRegion(agent, { ...file, lines }, region, {
      ...job,
      isShared: job.isShared || regions.length > 1,
    });
  }
  const added = newDefinition(file, job.task);
  return added ? withExport(lines, added) : lines;
}

async function regionsOf(agent: Agent, file: TextFile, task: Task): Promise<Part[]> {
  const choice = chooseRegions(file, task);
  if ("regions" in choice) return choice.regions;
  const candidates = choice.candidates.slice(0, MAX_CANDIDATES);
  const labels = candidates.map(({ line }) => `line ${line + 1}`);
  const list = candidates.map(({ line, parents }, index) => {
    const owner = declaredName(parents.at(-1) ?? "") ?? parents.at(-1);
    return `${labels[index]}${owner ? ` (in ${clip(owner, 30)})` : ""}: ${clip(file.lines[line]?.trim() ?? "", 80)}`;
  });
  agent.live({ type: "live.activity", text: `Choosing the place in ${file.path}` });
  const label = await choose(
    agent,
    `Places in ${file.path}:\n${list.join("\n")}\n\n${describeTask(task)}\n\nWhich place must be changed?`,
    labels,
  );
  const chosen = candidates[Math.max(0, labels.indexOf(label ?? ""))];
  return chosen ? [pad(file, chosen, task)] : [];
}

async function rewriteRegion(agent: Agent, file: TextFile, region: Part, job: Rewrite): Promise<string[]> {
  const { path, lines } = file;
  const size = sizeOf(lines, region);
  if (size > MAX_REGION_CHARS * 3) {
    throw beyond(
      `The part of ${path} at line ${region.start + 1} has ${size} characters, which is more than guided mode can have rewritten. Select fewer lines, or choose a larger model.`,
    );
  }
  const prompt = promptFor(agent, file, region, job);
  const maxTokens =
    lines.length === 0
      ? NEW_FILE_TOKENS
      : Math.ceil(estimateTokens(shownLines(lines, region).join("\n")) * 1.5) + NEW_TOKENS;
  let problem = "";
  let isUnchanged = false;
  for (let count = 0; count < MAX_ANSWERS; count++) {
    agent.live({ type: "live.activity", text: `Writing ${path}${count > 0 ? ` again. ${problem}` : ""}` });
    // The complaint goes last, so that the server's cache holds all that comes before it.
    const reply = await writeCode(agent, [prompt, problem].join(" ").trim(), {
      maxTokens,
      isRetry: job.isRetry || count > 0,
      isProse: kindOf(path) === "prose" || prompt.includes("````"),
    });
    const outcome = reply ? await judge(file, region, reply, job) : { problem: "Keep the reply short." };
    const same = "lines" in outcome && outcome.lines.join("\n") === lines.join("\n");
    if ("lines" in outcome && (!same || (job.isShared && isUnchanged))) return outcome.lines;
    isUnchanged ||= same;
    problem =
      "problem" in outcome
        ? outcome.problem
        : "It must differ from the old text: first say in one sentence which line is to change.";
  }
  if (isUnchanged) return lines;
  throw beyond(
    `The model gave no usable text for ${path} in ${MAX_ANSWERS} tries. It was last told: "${problem}" Ask for a smaller step, or choose a larger model.`,
  );
}

function promptFor(
  agent: Agent,
  { path, lines }: TextFile,
  region: Part,
  { task, context, isShared }: Rewrite,
): string {
  const { events } = agent.transcript.state.conversation;
  const rules = events.flatMap((event) =>
    event.type === "note" && event.topic.startsWith(RULE_TOPIC) ? event.text : [],
  );
  const lead = [...new Set(rules), ...context];
  if (lines.length === 0)
    return [...lead, describeTask(task), `Reply with only the text of ${path}, in one code block.`].join("\n\n");
  const isWhole = region.start === 0 && region.end === lines.length;
  const parents = region.parents.filter((line) => /\w/.test(line)).map((line) => `\`${clip(line, 80)}\``);
  const inside = parents.length > 0 ? `, inside ${parents.join(" > ")}` : "";
  const shown = fenced(isWhole ? path : `Part of ${path}${inside}`, path, shownLines(lines, region).join("\n"));
  const share = isShared ? ` Do only what belongs in this ${isWhole ? "file" : "part"}.` : "";
  const added = onlyAdds(task) && newDefinition({ path, lines }, task);
  // With no test to go by, the model finds a bug more often if it must name it first.
  const opening =
    fixesBug(task) && !fixesTests(task) ? "Say in one short sentence what is wrong. Then give" : "Reply with only";
  const wanted = added ? `the new code for ${added}` : `the updated ${isWhole ? path : "part"}`;
  return [...lead, shown, describeTask(task), `${opening} ${wanted}, in one code block.${share}`].join("\n\n");
}

async function judge(
  file: TextFile,
  region: Part,
  reply: { lines: string[]; isFenced: boolean },
  { task, context, isShared }: Rewrite,
): Promise<{ lines: string[] } | { problem: string }> {
  const old = shownLines(file.lines, region);
  // Without a fence, "I have changed it" must not end up in the file.
  const isText = reply.isFenced || reply.lines.some((line) => !isBlank(line) && old.includes(line));
  if (!isText || (reply.lines.every(isBlank) && !removes(task))) return { problem: "Put the text between ``` lines." };
  const outcome =
    file.lines.length === 0
      ? { lines: withoutTitle(reply.lines, file.path) }
      : mergeAnswer(file, region, withoutTitle(reply.lines, file.path, old), task);
  if ("problem" in outcome) return outcome;
  const [before, after] = [file.lines.join("\n"), outcome.lines.join("\n")];
  try {
    refusePlaceholders(before, after);
  } catch (error) {
    if (codeOf(error) !== "edit.placeholder") throw error;
    return { problem: "Write every line in full, and leave nothing out." };
  }
  const wanted = isShared ? undefined : nameToUse(task);
  const isShown = context.some((text) => text.split("\n").some((line) => definedName(line) === wanted));
  if (wanted && isShown && !namePattern(wanted).test(`${before}\n${after}`))
    return { problem: `It must call ${wanted}.` };
  const broken = await newSyntaxError(file.path, `${before}\n`, `${after}\n`);
  return broken === undefined ? outcome : { problem: `Avoid a syntax error near \`${clip(broken, 80)}\`.` };
}

/** Models like to begin with the file's name, bare or in a comment. */
function withoutTitle(lines: string[], path: string, old: string[] = []): string[] {
  const name = /^(?:(?:\/\/|#|<!--|\/\*) ?(?:file: )?)?(\S+?):?(?: ?(?:-->|\*\/))?$/i.exec(lines[0] ?? "")?.[1];
  const isTitle = name && `/${path}`.endsWith(`/${name}`) && lines[0] !== old[0];
  return isTitle ? lines.slice(isBlank(lines[1] ?? "") ? 2 : 1) : lines;
}
