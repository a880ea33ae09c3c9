import { type Static, Type } from "@sinclair/typebox";
import { DrydockError } from "../../protocol/errors.ts";

export const MAX_NAME_CHARS = 60;
/** The whole graph goes to the model in one result. */
const MAX_TOPICS = 100;
const RESULTS_KEPT = 5;
/** One right answer may be a guess. */
const STREAK_TO_KNOW = 2;

export const Topic = Type.Object({
  name: Type.String(),
  /** The names of its prerequisites. */
  needs: Type.Array(Type.String()),
  /** Whether each of the latest answers was right, oldest first. */
  results: Type.Array(Type.Boolean()),
  askedAt: Type.Optional(Type.Number()),
});
export type Topic = Static<typeof Topic>;

/** Topics, their prerequisites and the user's graded answers. It never has a cycle. */
export class TopicGraph {
  constructor(public topics: Topic[]) {}

  /** Adds a topic and the prerequisites that are new. Given `needs` replace the earlier ones; results stay. */
  add(name: string, needs?: string[]): Topic {
    const topic = this.find(name) ?? this.create(name);
    if (!needs) return topic;
    const prerequisites = [...new Set(needs.filter((other) => other.trim()).map((other) => this.add(other)))];
    const circular = prerequisites.find((other) => other === topic || this.below(other).includes(topic));
    if (circular) throw invalid(`"${topic.name}" cannot need "${circular.name}", because that would be a circle.`);
    topic.needs = prerequisites.map((other) => other.name);
    return topic;
  }

  remove(name: string): void {
    const gone = this.find(name);
    if (!gone) throw invalid(`There is no topic "${name}".`);
    this.topics = this.topics.filter((topic) => topic !== gone);
    for (const topic of this.topics) topic.needs = topic.needs.filter((other) => other !== gone.name);
  }

  /** Returns where the topic now stands, in a sentence. */
  record(name: string, right: boolean): string {
    const topic = this.add(name);
    topic.results = [...topic.results, right].slice(-RESULTS_KEPT);
    topic.askedAt = Date.now();
    return `${topic.name}: ${standingOf(topic)}.`;
  }

  /**
   * What to practise: the topic with the worst recent answers, or else one that has not been asked. A prerequisite of
   * it that the user has also got wrong comes first. Of equals, the one asked longest ago.
   */
  weakest(): Topic | undefined {
    const ranked = this.topics.toSorted((a, b) => strengthOf(a) - strengthOf(b) || (a.askedAt ?? 0) - (b.askedAt ?? 0));
    const [worst] = ranked;
    if (!worst) return undefined;
    const alike = (topic: Topic) => levelOf(topic) === levelOf(worst);
    const candidates = [worst, ...this.below(worst)];
    return ranked.find((topic) => candidates.includes(topic) && alike(topic) && !this.below(topic).some(alike));
  }

  describe(): string {
    const weakest = this.weakest();
    if (!weakest) return "There are no topics yet: the user has shown nothing so far.";
    const lines = this.topics.map(
      (topic) =>
        `- ${topic.name}: ${standingOf(topic)}${topic.needs.length > 0 ? `; needs ${topic.needs.join(", ")}` : ""}`,
    );
    return [`Weakest: ${weakest.name}`, ...lines].join("\n");
  }

  private find(name: string): Topic | undefined {
    const fold = (text: string) => text.toLowerCase().replace(/[\s_-]+/g, "");
    return this.topics.find((topic) => fold(topic.name) === fold(name));
  }

  private create(given: string): Topic {
    const name = given.trim().replace(/\s+/g, " ");
    if (!name || name.length > MAX_NAME_CHARS) throw invalid(`A topic's name has 1 to ${MAX_NAME_CHARS} characters.`);
    if (this.topics.length >= MAX_TOPICS) throw invalid(`There may be ${MAX_TOPICS} topics. Remove some first.`);
    const topic = { name, needs: [], results: [] };
    this.topics.push(topic);
    return topic;
  }

  /** All of its prerequisites, direct or not. */
  private below(topic: Topic): Topic[] {
    const found = new Set([topic]);
    for (const { needs } of found) for (const other of this.topics) if (needs.includes(other.name)) found.add(other);
    return [...found].slice(1);
  }
}

function levelOf({ results }: Topic): "not asked" | "weak" | "learning" | "known" {
  if (results.length === 0) return "not asked";
  const streak = results.length - 1 - results.lastIndexOf(false);
  return streak === 0 ? "weak" : streak < STREAK_TO_KNOW ? "learning" : "known";
}

/** Orders by level, and within one by the share of right answers. */
function strengthOf(topic: Topic): number {
  const share = topic.results.filter(Boolean).length / (topic.results.length || 1);
  return 2 * ["weak", "learning", "not asked", "known"].indexOf(levelOf(topic)) + share;
}

function standingOf(topic: Topic): string {
  const { results } = topic;
  return levelOf(topic) + (results.length > 0 ? ` (${results.filter(Boolean).length} of ${results.length} right)` : "");
}

function invalid(reason: string): DrydockError {
  return new DrydockError("topics.invalid", `${reason} Nothing was changed.`);
}
