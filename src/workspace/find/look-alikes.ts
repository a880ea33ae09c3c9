import { DrydockError } from "../../protocol/errors.ts";
import { unlessRefused } from "../draft/view.ts";
import type { Draft } from "../draft.ts";
import { joinPath } from "../paths/roots.ts";

const fold = (name: string) =>
  name
    .normalize("NFC")
    .replace(/[\u200b\u200e\u200f\u2060\ufeff]/g, "")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[‘’]/g, "'");

/**
 * The path of the file that a model means. It cannot see a narrow space or a decomposed accent, so a name that does not
 * exist stands for one that looks the same. Commands are not helped like this: they may want to correct such a name.
 */
export async function realSpelling(draft: Draft, input: string): Promise<string> {
  if (/^[!-&(-~]*$/.test(input)) return input;
  const { path, stat } = await draft.locate(input);
  if (stat) return input;
  let found = "";
  for (const name of path.split("/")) {
    const names = [...((await draft.children(found).catch(unlessRefused))?.keys() ?? [])];
    const alike = names.includes(name) ? [] : names.filter((other) => fold(other) === fold(name));
    if (alike.length > 1) {
      const spelled = alike.map((other) => spellOut(joinPath(found, other))).join(" and ");
      throw new DrydockError("path.ambiguous", `${path} does not exist, and ${spelled} look like it. Choose one.`);
    }
    found = joinPath(found, alike[0] ?? name);
  }
  return found === path ? input : found + (/[\\/]$/.test(input) ? "/" : "");
}

/** As a JSON string, which the model can copy into its call. */
function spellOut(name: string): string {
  return JSON.stringify(name).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
