import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import { within } from "./roots.ts";

/** Linux gives up after as many. */
const MAX_LINKS = 40;

/**
 * The real path of a file that need not exist: where a write to it would land. Links are followed even if they
 * dangle, except the `removed` ones, which a draft has deleted.
 */
export async function resolveLinks(file: string, removed: readonly string[] = []): Promise<string> {
  let links = 0;
  const resolve = async (current: string): Promise<string> => {
    const real = await fs.realpath(current).catch(() => undefined);
    if (real !== undefined && (real === current || removed.length === 0)) return real;
    if (path.dirname(current) === current) return current;
    const parent = await resolve(path.dirname(current));
    const candidate = path.join(parent, path.basename(current));
    if (removed.some((link) => within(link, candidate) !== undefined)) return candidate;
    const target = await fs.readlink(candidate).catch(() => undefined);
    if (target === undefined) return fs.realpath(candidate).catch(() => candidate);
    if (++links > MAX_LINKS) {
      throw new DrydockError("path.link_loop", `${path.basename(file)} leads into a loop of links. Use another path.`);
    }
    return resolve(path.resolve(parent, target));
  };
  return resolve(file);
}
