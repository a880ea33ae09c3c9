import { Type } from "@sinclair/typebox";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { defineTool } from "../tool.ts";
import { drafted } from "./drafted.ts";
import { approveSecret } from "./read-file.ts";

export const editFileTool = defineTool({
  name: "edit_file",
  label: { icon: "edit", doing: "Editing", done: "Edited", file: "path" },
  description: "Replace text in a file. Each old_text must be copied from the file and match one place.",
  parameters: Type.Object({
    path: Type.String(),
    edits: Type.Array(
      Type.Object({ old_text: Type.String(), new_text: Type.String(), replace_all: Type.Optional(Type.Boolean()) }),
    ),
  }),
  effect: "draft",
  edits: true,
  async run({ path: given, edits }, context) {
    const path = await realSpelling(context.draft, given);
    // A miss shows the nearest lines, so editing a secret is a way to read it.
    await approveSecret(path, context);
    const changes = edits.map((edit) => ({
      oldText: edit.old_text,
      newText: edit.new_text,
      replaceAll: edit.replace_all,
    }));
    return drafted("Edited", await context.draft.edit(path, changes));
  },
});
