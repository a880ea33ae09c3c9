/** How a call of a tool reads on its one line in the panel. */
export interface ToolLabel {
  /** A codicon. */
  icon: string;
  /** The verb while the call runs, or if it did not succeed. */
  doing: string;
  done: string;
  /** The arguments that follow the verb. */
  subject?: string[];
  /** A regular expression. Only the first group of each of its matches is the subject. */
  extract?: string;
  /** Stands for the subject if the call has none of those arguments. */
  otherwise?: string;
  /** The argument that names a file of the workspace, which is then the subject. */
  file?: string;
  /** It only looks around, so neighbouring calls share a line that counts them with this noun, singular and plural. */
  explores?: [string, string];
  /** Unless it fails, it is shown by what it leads to: a card, the plan, the run's summary or later calls. */
  quiet?: boolean;
}

/** By the tool's name. */
export type ToolLabels = Partial<Record<string, ToolLabel>>;
