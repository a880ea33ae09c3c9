import fs from "node:fs";
import path from "node:path";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { within } from "./roots.ts";

/** Linux gives up after as many. */
const MAX_LINKS = 40;

/**
 * The real path of a file that need not exist: where a write to it would land. Links are followed even if they
 * dangle, except the `removed` ones, which a draft has deleted.
 */
export async function resolveLinks(file: string, removed: readonly string[] = []): Promise<string> {
  let links = 0;
  const resolve = (current: string): string => {
    const real = ifReachable(() => fs.realpathSync.native(current));
    if (real !== undefined && (real === current || removed.length === 0)) return real;
    if (path.dirname(current) === current) return current;
    const parent = resolve(path.dirname(current));
    const candidate = path.join(parent, path.basename(current));
    if (removed.some((link) => within(link, candidate) !== undefined)) return candidate;
    const target = ifReachable(() => fs.readlinkSync(candidate));
    if (target === undefined) return ifReachable(() => fs.realpathSync.native(candidate)) ?? candidate;
    if (++links > MAX_LINKS) {
      throw new DrydockError("path.link_loop", `${path.basename(file)} leads into a loop of links. Use another path.`);
    }
    return resolve(path.resolve(parent, target));
  };
  return resolve(file);
}

/** Whatever the system has against a path, the read or write that follows meets it too, and reports it in context. */
function ifReachable(lookUp: () => string): string | undefined {
  try {
    return lookUp();
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return undefined;
  }
}
