import { Type } from "@sinclair/typebox";
import { defineTool } from "../tool.ts";
import { drafted } from "./drafted.ts";
import { approveSecret } from "./read-file.ts";

export const writeFileTool = defineTool({
  name: "write_file",
  description: "Create a file, replace one that you have read whole, or append to one.",
  parameters: Type.Object({ path: Type.String(), content: Type.String(), append: Type.Optional(Type.Boolean()) }),
  effect: "draft",
  async run({ path, content, append }, context) {
    // The diff of an append shows the lines before it.
    if (append) await approveSecret(path, context);
    const written = await context.draft.writeText(path, content, { append });
    return drafted(written.created ? "Created" : append ? "Appended to" : "Replaced", written);
  },
});
