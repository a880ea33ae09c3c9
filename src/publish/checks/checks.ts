import path from "node:path";
import { describeProblem, type LibraryProblem } from "../../library/problems.ts";
import { readUserText } from "../../library/user-files.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { Root } from "../../workspace/paths/roots.ts";
import {
  CHECKS_FILE,
  type Check,
  type CheckOutcome,
  type ChecksOptions,
  DEFAULT_TIMEOUT_S,
  definitionOf,
  type HostRule,
  type RunOnOptions,
  type RunOptions,
  type TestOptions,
} from "./check.ts";
import { parseChecks } from "./checks-file.ts";
import { findChecks } from "./found-checks.ts";
import type { CheckRunner } from "./runner.ts";

export type { CheckOutcome, HostRule };

/** The checks as they were defined at one moment. An unknown name fails with `check.unknown`. */
export interface CheckSet {
  names: string[];
  gates: string[];
  problems: LibraryProblem[];
  /** The text of each folder's checks.json, by the folder's name. `Checks.load` makes the same set from it again. */
  sources: Record<string, string>;
  /** The command of a check that has one. */
  commandOf(name: string): string | undefined;
  /** `folder` is the canonical path of the folder that it runs in. */
  optionsOf(name: string): TestOptions & { folder: string };
  /** What `CheckResult.definition` is for a result of this check. */
  definitionOf(name: string): string;
  /** Asks what `run` would ask. Asking suspends the call, so do it for all checks before running any. */
  approve(name: string, options: Pick<RunOptions, "draft" | "ask">): Promise<void>;
  /** Throws only if it is refused or stopped. A check that breaks has the status `error`. */
  run(name: string, options: RunOptions): Promise<CheckOutcome>;
  /**
   * Runs it on the workspace with only some of a draft's files, or none. A tree's outcome is remembered. It never asks:
   * undefined stands for a command that is not approved, and for a rule that is about the draft itself.
   */
  runOn(name: string, options: RunOnOptions): Promise<CheckOutcome | undefined>;
}

/** The checks of a workspace. Only reading their definitions is loaded up front. */
export class Checks {
  private readonly rules = new Map<string, HostRule>();
  private readonly unlistedRules = new Set<string>();
  private loading?: Promise<CheckRunner>;

  constructor(private readonly options: ChecksOptions) {}

  /** Adds a rule of Drydock's own, which is not listed as a check and runs only where it is named. */
  registerUnlisted(name: string, rule: HostRule): void {
    this.register(name, rule);
    this.unlistedRules.add(name);
  }

  /**
   * With `sources`, those texts stand for the checks.json files on the disk. With `chat`, commands keep their build
   * output in that chat's scratch, and take the packages that it installed.
   */
  async load({ sources, chat }: { sources?: CheckSet["sources"]; chat?: string } = {}): Promise<CheckSet> {
    const folders = await Promise.all(this.options.workspace.files.roots.all.map((root) => readFolder(root, sources)));
    const defined = folders.flatMap((folder) => folder.checks);
    const checks = new Map<string, Check>();
    for (const check of defined) {
      const shared = defined.some((other) => other.name === check.name && other.root !== check.root);
      const name = shared ? `${check.root.name}/${check.name}` : check.name;
      checks.set(name, { ...check, name });
    }
    const find = (name: string): Check => {
      const rule = this.rules.has(name) ? this.unlisted(name) : undefined;
      return checks.get(name) ?? rule ?? refuseUnknown(name, names);
    };
    const names = [
      ...new Set([...checks.keys(), ...[...this.rules.keys()].filter((name) => !this.unlistedRules.has(name))]),
    ];
    return {
      names,
      gates: [...checks.values()].filter(({ gate }) => gate).map(({ name }) => name),
      problems: folders.flatMap((folder) => folder.problems),
      sources: Object.fromEntries(folders.flatMap(({ root, text }) => (text === undefined ? [] : [[root.name, text]]))),
      commandOf(name) {
        const { action } = find(name);
        return action.kind === "command" ? action.command : undefined;
      },
      optionsOf(name) {
        const { junit, evidence, allowExistingFailures, root } = find(name);
        return { junit, evidence, allowExistingFailures, folder: root.prefix };
      },
      definitionOf: (name) => definitionOf(find(name)),
      approve: async (name, options) => {
        await (await this.runner()).approve(find(name), chat, options);
      },
      run: async (name, options) => (await this.runner()).run(find(name), chat, options),
      runOn: async (name, options) => (await this.runner()).runOn(find(name), chat, options),
    };
  }

  async treeOf(draft: Draft): Promise<string> {
    return (await this.runner()).treeOf(await draft.overlay());
  }

  /** Adds a rule, as a check of that name and for entries that name it. Returns a function that removes it. */
  register(name: string, rule: HostRule): () => void {
    if (this.rules.has(name)) {
      throw new DrydockError("check.duplicate", `A check named "${name}" is already registered. Choose another name.`);
    }
    this.rules.set(name, rule);
    return () => {
      if (this.rules.get(name) === rule) this.rules.delete(name);
    };
  }

  /** Stops the checks that are running. */
  async dispose(): Promise<void> {
    await (await this.loading)?.dispose();
  }

  private unlisted(rule: string): Check | undefined {
    const [root] = this.options.workspace.files.roots.all;
    return root && { name: rule, root, gate: false, timeoutS: DEFAULT_TIMEOUT_S, action: { kind: "registered", rule } };
  }

  private runner(): Promise<CheckRunner> {
    this.loading ??= import("./runner.ts").then(({ CheckRunner }) => new CheckRunner(this.options, this.rules));
    return this.loading;
  }
}

async function readFolder(root: Root, sources: CheckSet["sources"] | undefined) {
  const file = path.join(root.path, CHECKS_FILE);
  const { text, checks, faults } = await (sources ? Promise.resolve(sources[root.name]) : readUserText(file)).then(
    async (text) => ({
      text,
      ...(text === undefined ? { checks: await findChecks(root), faults: [] } : parseChecks(text, root)),
    }),
    // An empty text is as broken as a file that cannot be read.
    (error) => ({ text: "", checks: [], faults: [{ line: 1, message: messageOf(error) }] }),
  );
  const problems = faults.map(({ line, message }) => ({ file, line, message, severity: "error" as const }));
  const action = { kind: "broken" as const, problems: problems.map(describeProblem) };
  const broken: Check = { name: "checks.json", root, gate: true, timeoutS: DEFAULT_TIMEOUT_S, action };
  return { root, text, problems, checks: problems.length > 0 ? [broken, ...checks] : checks };
}

export function refuseUnknown(name: string | undefined, names: string[]): never {
  throw new DrydockError(
    "check.unknown",
    names.length > 0
      ? `There is no check named "${name}". Use one of: ${names.join(", ")}.`
      : `This project has no checks. To add one, commit ${CHECKS_FILE}, as in {"test": {"command": "npm test -- {args}"}}.`,
  );
}
