import type { ComponentChildren } from "preact";
import type { FileChange } from "../../src/protocol/changes.ts";
import type { Change, ReviewHunk } from "../../src/protocol/review.ts";
import { act, useQuery } from "../bridge.ts";
import { IconButton } from "../controls/icon.tsx";
import { plural, splitPath } from "../format.ts";
import { useKept } from "../store.ts";
import { Diff } from "./diff.tsx";

const FILES_AT_ONCE = 20;
/** A review this small shows its diffs without a click. */
const UNFOLDED_LINES = 24;

interface FilesProps<F extends Change> {
  /** Unique in the chat. */
  name: string;
  files: F[];
  /** Absent for the draft. */
  commit?: string;
  /** Set for a subtask's draft. */
  job?: string;
  /** A change of it makes an open file fetch its hunks again. By default, that is any change of the file's entry. */
  version?(file: F): unknown;
  unfolded?: boolean;
  /** Beside the totals, above a list of several files. */
  tools?: ComponentChildren;
  tool?(file: F): ComponentChildren;
  below?(file: F): ComponentChildren;
  hunkTool?(file: F, hunk: ReviewHunk, all: ReviewHunk[]): ComponentChildren;
  /** Whether the file, or its hunk, is left out or undone. */
  isOff?(file: F, hunk?: ReviewHunk): boolean;
  /** Whether the file opens by itself, because it needs a look. */
  isUrgent?(file: F): boolean;
}

const sum = (files: FileChange[], field: "added" | "removed") => files.reduce((total, file) => total + file[field], 0);

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      {added > 0 && <span class="added">+{added}</span>} {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}

/** The files of a draft or a commit. Each opens in the diff editor, and unfolds to its hunks. */
export function Files<F extends Change>(props: FilesProps<F>) {
  const { name, files, tools, isUrgent } = props;
  const [limit, setLimit] = useKept(`files:${name}`, FILES_AT_ONCE);
  const [added, removed] = [sum(files, "added"), sum(files, "removed")];
  const small = files.length <= 3 && added + removed <= UNFOLDED_LINES;
  // Each use of Expand all starts a new round, in which no file has been folded by hand.
  const [all, setAll] = useKept<{ open?: boolean; round: number }>(`all:${name}`, { round: 0 });
  const open = all.open ?? (props.unfolded === true && small);
  const shown = files.filter((file, index) => index < limit || isUrgent?.(file));
  return (
    <>
      {(files.length > 1 || tools) && (
        <div class="files-head">
          <IconButton
            icon={open ? "collapse-all" : "expand-all"}
            label={open ? "Collapse all" : "Expand all"}
            onClick={() => setAll({ open: !open, round: all.round + 1 })}
          />
          <span class="muted nowrap">{plural(files.length, "file")}</span>
          <Counts added={added} removed={removed} />
          <span class="grow" />
          {tools}
        </div>
      )}
      <ul class="files">
        {shown.map((file) => (
          <FileRow
            key={file.path}
            {...props}
            name={`${name}:${all.round}`}
            file={file}
            unfolded={open || isUrgent?.(file)}
          />
        ))}
        {files.length > shown.length && (
          <li>
            <button type="button" class="link more" onClick={() => setLimit(limit + 10 * FILES_AT_ONCE)}>
              Show more ({plural(files.length - shown.length, "file")} left)
            </button>
          </li>
        )}
      </ul>
    </>
  );
}

function FileRow<F extends Change>(props: FilesProps<F> & { file: F }) {
  const { file, commit, job, tool, below, hunkTool, isOff, version } = props;
  const { path, from, kind, binary } = file;
  const [open, setOpen] = useKept(`hunks:${props.name}:${path}`, props.unfolded ?? false);
  const { value: hunks, error } = useQuery("hunks", open && !binary ? { path, from, commit, job } : undefined, [
    version ? version(file) : file,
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
          onClick={() => act("openDiff", { path, from, commit, job })}
        >
          {folder && <span class="folder">{folder}/</span>}
          <span class="name">{name}</span>
        </button>
        {(from || kind !== "modified") && (
          <span class="tag">{from ? "renamed" : kind === "added" ? "new" : "deleted"}</span>
        )}
        {binary ? <span class="tag">binary</span> : <Counts {...file} />}
        {tool?.(file)}
      </div>
      {from && (
        <p class="file-note muted small ellipsis" title={from}>
          from {from}
        </p>
      )}
      {below?.(file)}
      {open && error && <p class="muted more">{error}</p>}
      {open && hunks && hunks.length > 0 && (
        <Diff
          path={path}
          hunks={hunks}
          isOff={(hunk) => isOff?.(file, hunk) ?? false}
          tool={(hunk) => hunkTool?.(file, hunk, hunks)}
        />
      )}
    </li>
  );
}
