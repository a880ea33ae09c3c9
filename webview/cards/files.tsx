import type { ComponentChildren } from "preact";
import type { FileChange, Hunk } from "../../src/protocol/changes.ts";
import { act, useQuery } from "../bridge.ts";
import { IconButton } from "../controls/icon.tsx";
import { plural, splitPath } from "../format.ts";
import { useKept } from "../store.ts";
import { Diff } from "./diff.tsx";

const FILES_AT_ONCE = 20;
/** A review this small shows its diffs without a click. */
const UNFOLDED_LINES = 24;

interface FilesProps<F extends FileChange> {
  /** Unique in the chat. */
  name: string;
  files: F[];
  /** Absent for the draft. */
  commit?: string;
  /** Set for a subtask's draft. */
  job?: string;
  /** A change of it makes open files fetch their hunks again. */
  version?: number;
  unfolded?: boolean;
  lead?(file: F): ComponentChildren;
  tool?(file: F): ComponentChildren;
  hunkTool?(file: F, hunk: Hunk, all: Hunk[]): ComponentChildren;
  /** Whether the file, or its hunk, is left out or undone. */
  isOff?(file: F, hunk?: Hunk): boolean;
}

const sum = (files: FileChange[], field: "added" | "removed") => files.reduce((total, file) => total + file[field], 0);

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      {added > 0 && <span class="added">+{added}</span>} {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}

export function Totals({ files }: { files: FileChange[] }) {
  return files.length > 1 ? <Counts added={sum(files, "added")} removed={sum(files, "removed")} /> : null;
}

/** The files of a draft or a commit. Each opens in the diff editor, and unfolds to its hunks. */
export function Files<F extends FileChange>(props: FilesProps<F>) {
  const { name, files } = props;
  const [limit, setLimit] = useKept(`files:${name}`, FILES_AT_ONCE);
  const small = files.length <= 3 && sum(files, "added") + sum(files, "removed") <= UNFOLDED_LINES;
  return (
    <ul class="files">
      {files.slice(0, limit).map((file) => (
        <FileRow key={file.path} {...props} file={file} unfolded={props.unfolded && small} />
      ))}
      {files.length > limit && (
        <li>
          <button type="button" class="link more" onClick={() => setLimit(limit + 10 * FILES_AT_ONCE)}>
            Show more ({plural(files.length - limit, "file")} left)
          </button>
        </li>
      )}
    </ul>
  );
}

function FileRow<F extends FileChange>(props: FilesProps<F> & { file: F }) {
  const { file, commit, job, lead, tool, hunkTool, isOff } = props;
  const { path, kind, binary } = file;
  const [open, setOpen] = useKept(`hunks:${props.name}:${path}`, props.unfolded ?? false);
  const { value: hunks, error } = useQuery("hunks", open && !binary ? { path, commit, job } : undefined, [
    file,
    props.version,
  ]);
  const { name, folder } = splitPath(path);
  return (
    <li>
      <div class={isOff?.(file) ? "file off" : "file"}>
        <IconButton
          icon={open ? "chevron-down" : "chevron-right"}
          label={`Hunks of ${path}`}
          expanded={open}
          disabled={binary}
          onClick={() => setOpen(!open)}
        />
        <button
          type="button"
          class="file-name"
          aria-label={path}
          title={`Open the diff of ${path}`}
          onClick={() => act("openDiff", { path, commit, job })}
        >
          {folder && <span class="folder">{folder}/</span>}
          <span class="name">{name}</span>
        </button>
        {kind !== "modified" && <span class="tag">{kind === "added" ? "new" : "deleted"}</span>}
        {binary ? <span class="tag">binary</span> : <Counts {...file} />}
        {tool?.(file)}
        {lead?.(file)}
      </div>
      {open && error && <p class="muted more">{error}</p>}
      {open && hunks && (
        <Diff
          hunks={hunks}
          isOff={(hunk) => isOff?.(file, hunk) ?? false}
          tool={hunkTool && hunks.length > 1 ? (hunk) => hunkTool(file, hunk, hunks) : undefined}
        />
      )}
    </li>
  );
}
