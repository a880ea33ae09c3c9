import { listWords } from "../../platform/validate.ts";
import { matchName, only } from "./known-value.ts";

/** Namespaces that chat templates add. Any other prefix may name a server, whose tool is not ours to stand in for. */
const PREFIX = /^(?:functions?|tools?|tool_call|call|default_api|api|builtin|repo_browser|(?:mcp_+)?drydock)[.:/_]+/i;
/** Template tokens, call numbers and brackets that leak into the name. */
const SUFFIX = /<\|.*|:\d+$|\(\)$/s;

const COMMAND_TOOLS = "execute_command run_terminal_cmd run_in_terminal run_shell_command";

/** Other agents' names for the same job. A command goes to the draft, where it can do no harm. */
const OTHER_NAMES: Record<string, string> = {
  read_file: "read view_file open_file read_text_file",
  write_file: "write write_to_file create_file",
  edit_file: "edit multi_edit str_replace replace_in_file replace_string_in_file search_replace",
  list_files: "ls list_dir list_directory glob",
  search_files: "grep grep_search search_file_content",
  shell: `bash sh zsh terminal exec execute_bash run_bash exec_command shell_command local_shell ${COMMAND_TOOLS}`,
  run_command: COMMAND_TOOLS,
  ask_user: "ask_followup_question ask_question",
  finish: "attempt_completion task_complete",
};

export function resolveToolName(given: string, names: readonly string[]): string | undefined {
  if (names.includes(given)) return given;
  const bare = given.trim().replace(SUFFIX, "");
  const forms = [given, bare, bare.replace(PREFIX, "")];
  for (const form of forms) {
    const match = matchName(form, names);
    if (match) return match;
  }
  // A server's tool of that very name may be the one meant.
  if (namespaced(bare, names).length > 0) return undefined;
  const isOtherName = (name: string) =>
    Object.hasOwn(OTHER_NAMES, name) && forms.some((form) => matchName(form, OTHER_NAMES[name]?.split(" ") ?? []));
  const others = names.filter(isOtherName);
  return others.includes("shell") ? "shell" : only(others);
}

export function unknownToolMessage(given: string, names: readonly string[]): string {
  const likely = namespaced(given, names);
  const hint = likely.length > 0 ? ` Did you mean ${likely.join(" or ")}?` : "";
  const cause = given.trim() ? `There is no tool named ${given.slice(0, 80)}.` : "The call names no tool.";
  return `${cause}${hint} The tools are: ${listWords(names)}.`;
}

function namespaced(given: string, names: readonly string[]): string[] {
  return names.filter((name) => name.toLowerCase().endsWith(`__${given.toLowerCase()}`));
}
