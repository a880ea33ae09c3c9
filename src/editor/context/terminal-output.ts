import * as vscode from "vscode";

/** The end of a command's output is where its verdict is. */
const MAX_CHARS = 20_000;

export interface TerminalCommand {
  commandLine: string;
  /** With the terminal's escape sequences. */
  output: string;
  cut: boolean;
  exitCode?: number;
}

/** Remembers each terminal's latest command, in memory only. The editor gives output only to one who was listening. */
export class TerminalOutput implements vscode.Disposable {
  private readonly byTerminal = new WeakMap<vscode.Terminal, TerminalCommand>();
  private readonly byExecution = new WeakMap<vscode.TerminalShellExecution, TerminalCommand>();
  private newest?: TerminalCommand;
  private readonly listeners = vscode.Disposable.from(
    vscode.window.onDidStartTerminalShellExecution((event) => this.record(event)),
    vscode.window.onDidEndTerminalShellExecution(({ execution, exitCode }) => {
      const command = this.byExecution.get(execution);
      if (command) Object.assign(command, { exitCode, commandLine: execution.commandLine.value });
    }),
  );

  /** Of the active terminal, else of any. */
  latest(): TerminalCommand | undefined {
    const { activeTerminal } = vscode.window;
    return (activeTerminal && this.byTerminal.get(activeTerminal)) ?? this.newest;
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async record({ terminal, execution }: vscode.TerminalShellExecutionStartEvent): Promise<void> {
    const command: TerminalCommand = { commandLine: execution.commandLine.value, output: "", cut: false };
    this.newest = command;
    this.byTerminal.set(terminal, command);
    this.byExecution.set(execution, command);
    for await (const data of execution.read()) {
      command.cut ||= command.output.length + data.length > MAX_CHARS;
      command.output = (command.output + data).slice(-MAX_CHARS);
    }
  }
}
