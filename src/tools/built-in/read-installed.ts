import path from "node:path";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Tool } from "../tool.ts";

const MOUNT = "@installed";

/** Lets `read_file` also read an installed toolchain or package, such as a standard library's source. */
export function withInstalled(readFile: Tool, sandbox: Sandbox): Tool {
  return {
    ...readFile,
    async run(args, context) {
      const { draft } = context;
      const given = (args as { path: string }).path;
      try {
        return await readFile.run(args, context);
      } catch (error) {
        const isOutside = codeOf(error) === "path.outside" && !draft.limitsReading;
        const file = isOutside && sandbox.installedFile(given);
        if (!file) throw error;
        const mounts = [{ name: MOUNT, dir: path.dirname(file) }];
        const view = draft.child({ scopes: [], mounts, onPatch() {} });
        const named = (text: string) => text.replaceAll(`${MOUNT}/${path.basename(file)}`, given);
        const inMount = { ...(args as object), path: `${MOUNT}/${path.basename(file)}` };
        const output = await readFile.run(inMount, { ...context, draft: view }).catch((cause: unknown) => {
          throw cause instanceof DrydockError ? new DrydockError(cause.code, named(cause.message)) : cause;
        });
        return { ...output, text: named(output.text), paths: [] };
      }
    },
  };
}
