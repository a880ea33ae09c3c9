// What Claude Code and Copilot call Drydock's tools. Agent files limit tools by these names, and hooks match them.

const COMMANDS = ["shell", "run_command", "check", "background_command"];
const CODE_SEARCH = ["search_files", "list_files"];
const SYMBOLS = ["find_definition", "find_references", "find_symbols"];
const SUBTASKS = ["delegate", "jobs"];

/** Where several names lead to one tool, a hook is given the first. */
export const CLAUDE_TOOLS: Record<string, string[]> = {
  Read: ["read_file"],
  Grep: ["search_files"],
  Glob: ["list_files"],
  Edit: ["edit_file"],
  Write: ["write_file"],
  Bash: COMMANDS,
  WebFetch: ["web_fetch"],
  WebSearch: ["web_search"],
  Task: SUBTASKS,
  TodoWrite: ["plan"],
  AskUserQuestion: ["ask_user"],
  LSP: [...SYMBOLS, "diagnostics"],
  Agent: SUBTASKS,
  LS: ["list_files"],
  MultiEdit: ["edit_file"],
  PowerShell: COMMANDS,
  TaskCreate: ["plan"],
};

/** In lower case. A tool is listed without its set, as `editfiles` for `edit/editFiles`, since both spellings are used. */
export const COPILOT_TOOLS: Record<string, string[]> = {
  read: ["read_file", "diagnostics"],
  readfile: ["read_file"],
  problems: ["diagnostics"],
  // Until `read` was split off, these two were how an agent read files.
  search: [...CODE_SEARCH, ...SYMBOLS, "read_file"],
  codebase: [...CODE_SEARCH, "read_file"],
  textsearch: ["search_files"],
  filesearch: ["list_files"],
  listdirectory: ["list_files"],
  findtestfiles: ["list_files"],
  usages: SYMBOLS,
  edit: ["edit_file", "write_file", "rename_symbol"],
  editfiles: ["edit_file", "write_file"],
  execute: COMMANDS,
  shell: COMMANDS,
  runcommands: COMMANDS,
  runinterminal: COMMANDS,
  terminalcommand: COMMANDS,
  runtests: ["check"],
  web: ["web_fetch", "web_search"],
  fetch: ["web_fetch"],
  runsubagent: SUBTASKS,
  "custom-agent": SUBTASKS,
  todo: ["plan"],
  todos: ["plan"],
  askquestions: ["ask_user"],
};
