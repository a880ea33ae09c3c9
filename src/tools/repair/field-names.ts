import { foldName, matchName, only } from "./known-value.ts";

/**
 * Other agents' names for a parameter. Names whose unit or base differs between agents (`offset`, `limit`, `timeout`)
 * are left out on purpose.
 */
const OTHER_NAMES = new Map(
  Object.entries({
    path: "file_path file filename target_file absolute_path relative_path directory dir dir_path directory_path folder target_directory relative_workspace_path",
    content: "contents text file_text file_content",
    old_text: "old_string old_str old old_content search find",
    new_text: "new_string new_str new new_content replace replacement",
    replace_all: "all_occurrences",
    edits: "replacements changes",
    start_line: "line_start from_line first_line start_line_one_indexed",
    line_count: "num_lines max_lines number_of_lines",
    query: "pattern search search_term search_query search_text text q",
    glob: "pattern glob_pattern file_pattern include include_pattern",
    regex: "is_regex is_regexp use_regex regexp",
    context_lines: "context",
    limit: "max_results head_limit",
    depth: "max_depth",
    command: "cmd script command_line",
    cwd: "workdir working_dir working_directory directory",
    timeout_s: "timeout_seconds timeout_sec timeout_secs",
    background: "run_in_background is_background",
    message: "commit_message msg summary",
    summary: "result message answer final_answer",
    question: "prompt message",
    options: "choices",
    task: "prompt",
    input: "patch patch_text",
    names: "name tools tool_names",
  }).map(([name, others]) => [foldName(name), others.split(" ").map(foldName)]),
);

/** Notes to the user that other agents' tools take, and that change nothing about a call. */
const REMARKS = "explanation description reason reasoning thought thoughts justification task_progress"
  .split(" ")
  .map(foldName);

/** The one declared field that an undeclared `key` stands for. */
export function resolveField(key: string, fields: readonly string[]): string | undefined {
  const candidates = fields.filter((field) => OTHER_NAMES.get(foldName(field))?.includes(foldName(key)));
  // Beside a text search, a `pattern` is what to look for, not which files to look in.
  return (
    matchName(key, fields) ?? only(candidates.filter((field) => field !== "glob" || !candidates.includes("query")))
  );
}

/** Whether leaving out this undeclared field is sure to change nothing. */
export function isInert(key: string, value: unknown): boolean {
  if (value === null || value === undefined) return true;
  if (typeof value !== "string") return false;
  return REMARKS.includes(foldName(key)) || (foldName(key) === "encoding" && foldName(value) === "utf8");
}
