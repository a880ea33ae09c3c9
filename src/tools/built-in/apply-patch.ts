import { Type } from "@sinclair/typebox";
import type { Hunk } from "../../protocol/changes.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { realSpelling } from "../../workspace/find/look-alikes.ts";
import { type FilePatch, parsePatch } from "../../workspace/text/patch.ts";
import { defineTool } from "../tool.ts";
import { drafted } from "./drafted.ts";
import { approveSecret } from "./read-file.ts";

interface Applied {
  verb: string;
  path: string;
  hunks: Hunk[];
}

export const applyPatchTool = defineTool({
  name: "apply_patch",
  label: {
    icon: "edit",
    doing: "Editing",
    done: "Edited",
    subject: ["input"],
    extract: "^\\*{3} (?:Add|Delete|Update) File: *(.+)",
  },
  description:
    "Edit files, all or none:\n*** Begin Patch\n*** Update File: path\n@@ line above\n context\n-old\n+new\n*** Add File: path\n+text\n*** Delete File: path\n*** End Patch",
  parameters: Type.Object({ input: Type.String() }),
  effect: "draft",
  edits: true,
  variantOf: "edit_file",
  async run({ input }, context) {
    const files = parsePatch(input);
    for (const file of files) file.path = await realSpelling(context.draft, file.path);
    if (!context.toolbox.get(context.nameOf("write_file")) && files.some(createsOrDeletes)) {
      throw new DrydockError("patch.denied", "This profile may only edit files, not add, move or delete them.");
    }
    // These are written at once, outside the draft, so they could not be taken back.
    const mounted = files.find(({ path }) => context.draft.mounts.some(({ name }) => path.startsWith(`${name}/`)));
    if (mounted && files.length > 1) {
      throw new DrydockError("patch.invalid", `The patch was not applied. Give ${mounted.path} a patch of its own.`);
    }
    // A miss shows the nearest lines, so editing a secret is a way to read it.
    for (const { kind, path } of files) if (kind === "update") await approveSecret(path, context);

    const applied = await context.draft.atomically(async (draft) => {
      const done: Applied[] = [];
      for (const file of files) done.push(...(await applyFile(file, draft).catch(refusal(file))));
      return done;
    });
    const outputs = applied.map((one) => drafted(one.verb, one));
    return {
      text: outputs.map(({ text }) => text).join("\n"),
      // A card shows one file's diff. For several it shows the text, which lists them.
      detail: outputs.length === 1 ? outputs[0]?.detail : undefined,
      paths: applied.map(({ path }) => path),
    };
  },
});

const createsOrDeletes = (file: FilePatch) => file.kind !== "update" || file.moveTo !== undefined;

async function applyFile(file: FilePatch, draft: Draft): Promise<Applied[]> {
  if (file.kind === "add") {
    const written = await draft.writeText(file.path, file.content);
    return [{ verb: written.created ? "Created" : "Replaced", ...written }];
  }
  const { path, stat } = await draft.locate(file.path);
  if (file.kind === "delete") {
    await draft.remove(file.path);
    return [{ verb: "Deleted", path, hunks: await draft.hunks(path) }];
  }
  const { hunks } = file.hunks.length > 0 ? await draft.edit(file.path, file.hunks) : { hunks: [] };
  const target = file.moveTo === undefined ? undefined : await draft.locate(file.moveTo);
  if (file.moveTo === undefined || file.moveTo === path) return [{ verb: "Edited", path, hunks }];
  if (target?.stat && target.path !== path) {
    throw new DrydockError("path.exists", `${target.path} exists. Delete it earlier in the patch, to replace it.`);
  }
  const { bytes } = await draft.readBytes(file.path);
  await draft.remove(file.path);
  const moved = await draft.writeBytes(file.moveTo, bytes, { mode: stat?.kind === "file" ? stat.mode : undefined });
  return [{ verb: `Moved ${path} to`, path: moved, hunks }];
}

function refusal({ path }: FilePatch): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof DrydockError)) throw error;
    throw new DrydockError(error.code, `Nothing of the patch was applied, because of ${path}. ${error.message}`);
  };
}
