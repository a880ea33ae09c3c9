import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { explainSystemError } from "../file-state.ts";

/** The workspace no longer holds what an update expected. */
export class Outdated extends Error {
  constructor(readonly path: string) {
    super(`${path} changed`);
  }
}

export function unsavedDeletion(name: string): DrydockError {
  return new DrydockError(
    "commit.unsaved",
    `${name} has unsaved changes in the editor, so it cannot be deleted. Ask the user to save or close it first.`,
  );
}

export function writeFailure(cause: unknown): DrydockError {
  if (cause instanceof DrydockError) return cause;
  const reason = explainSystemError(cause) ?? "the disk reported an error. Check it";
  const message = `No file was changed, because ${reason} and try again. (${messageOf(cause)})`;
  return new DrydockError("commit.write_failed", message, { cause });
}

export function interfered(label: string, failure: unknown, exceptions: string[]): DrydockError {
  return new DrydockError(
    "commit.interfered",
    `Writing ${label} failed (${messageOf(failure)}), and was taken back as far as another program's writes allow. ${exceptions.join(" ")} Compare those files before trying again.`,
  );
}

export function unsettled(label: string, failure: unknown, cause: unknown): never {
  throw new DrydockError(
    "commit.unsettled",
    `Writing ${label} failed (${messageOf(failure)}), and so did taking it back (${messageOf(cause)}). Nothing is lost. Fix the cause; the next commit, undo or start finishes taking it back.`,
    { cause },
  );
}

export function keptChanging(file: string): DrydockError {
  return new DrydockError(
    "commit.busy",
    `Another program kept changing ${file} while it was being written, so no file was changed. Stop that program, or leave the file out, and try again.`,
  );
}

export function recoveryFailure(cause: unknown): DrydockError {
  if (cause instanceof DrydockError) return cause;
  return new DrydockError(
    "commit.unsettled",
    `Drydock could not check for an interrupted commit, or could not take it back: ${messageOf(cause)}. Nothing is lost. Fix the cause; the next commit, undo or start tries again.`,
    { cause },
  );
}
