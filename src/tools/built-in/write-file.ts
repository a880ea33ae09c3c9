import { Type } from "@sinclair/typebox";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { defineTool } from "../tool.ts";
import { drafted } from "./drafted.ts";
import { approveSecret } from "./read-file.ts";

export const writeFileTool = defineTool({
  name: "write_file",
  label: { icon: "new-file", doing: "Writing", done: "Wrote", file: "path" },
  description: "Create a file, replace one that you have read whole, or append to one.",
  parameters: Type.Object({ path: Type.String(), content: Type.String(), append: Type.Optional(Type.Boolean()) }),
  effect: "draft",
  edits: true,
  async run({ path: given, content, append }, context) {
    const path = await realSpelling(context.draft, given);
    // The diff of an append shows the lines before it.
    if (append) await approveSecret(path, context);
    const written = await context.draft.writeText(path, content, { append });
    const output = drafted(written.created ? "Created" : append ? "Appended to" : "Replaced", written);
    const isSame = !written.created && written.hunks.length === 0;
    const said = isSame ? [written.notice, `${written.path} is unchanged: it already holds this text.`] : [output.text];
    return { ...output, text: [...said, written.kept].filter(Boolean).join("\n") };
  },
});
