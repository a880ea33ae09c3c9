import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { calls, commit, edit, finish, read, write } from "./scripted-model.ts";

/** The o200k tokens of a request's messages and tools, as the JSON that is sent. */
export const tokensOf = ({ messages, tools }) =>
  countTokens(JSON.stringify(messages)) + countTokens(JSON.stringify(tools));

/** Whether a request begins with the whole of an earlier one, so that a provider's cache of that one serves. */
export const extendsRequest = (request, earlier) =>
  JSON.stringify([request.tools, request.messages.slice(0, earlier.messages.length)]) ===
  JSON.stringify([earlier.tools, earlier.messages]);

/** A run with the things that tempt an agent to rewrite its history: rules, failures, repairs, retries and reminders. */
export function variedRun() {
  return {
    files: {
      "a.txt": "one\n",
      "big.txt": "a line of a long file\n".repeat(5000),
      "src/b.ts": "export const b = 1;\n",
      "src/AGENTS.md": "Keep exports sorted.\n",
    },
    script: [
      { thinking: "Where to begin?", ...calls(["search_files", { query: "one" }], read("a.txt")) },
      calls(read("src/b.ts"), read("big.txt"), read("missing.txt")),
      { status: 503, headers: { "retry-after": "0" } },
      calls(["ReadFile", "{file_path: 'a.txt',}"]),
      ...Array.from({ length: 3 }, () => calls(edit("a.txt", "absent", "two"))),
      calls(edit("a.txt", "one", "two"), write("c.txt", "new\n")),
      calls(finish),
      calls(commit, finish),
    ],
  };
}
