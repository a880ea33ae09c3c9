// Loaded at activation, so it only keeps a list. connect.ts gives the list to the engine once there is one.
import * as vscode from "vscode";
import type { DrydockApi, HostTool } from "./drydock.d.ts";

export type Frame = vscode.WebviewView | vscode.WebviewPanel;

export type Contribution =
  | { kind: "tool"; source: string; tool: HostTool<never> }
  | { kind: "skills"; dir: string }
  | { kind: "check"; name: string; check: Parameters<DrydockApi["registerCheck"]>[1] }
  /** Without a source, it is a chat panel. */
  | { kind: "webview"; source?: string; frame: Frame };

/** Puts a contribution to use, and returns what takes it away again. */
type Connect = (contribution: Contribution) => () => void;

export class Contributions {
  private readonly all = new Map<Contribution, (() => void) | undefined>();
  private connect?: Connect;

  api(extensionUri: vscode.Uri): DrydockApi {
    return {
      version: 1,
      webviewScript: vscode.Uri.joinPath(extensionUri, "dist", "webview-client", "drydock.js"),
      registerTool: (source, tool) => {
        const complete = isName(tool?.name) && isName(tool.description) && typeof tool.run === "function";
        expect(isName(source) && complete, "registerTool(source, { name, description, parameters, run })");
        expect([undefined, "read", "draft", "host"].includes(tool.effect), 'an effect of "read", "draft" or "host"');
        expect(tool.timeoutMs === undefined || (tool.timeoutMs > 0 && tool.timeoutMs < 2 ** 31), "a timeoutMs above 0");
        const taken = this.some((it) => it.kind === "tool" && it.source === source && it.tool.name === tool.name);
        expect(!taken, `a new name, but ${source} already has a tool called ${tool.name}`);
        return this.add({ kind: "tool", source, tool });
      },
      registerSkills: (folder) => {
        expect(folder?.scheme === "file", "registerSkills(folder), with a file: Uri");
        return this.add({ kind: "skills", dir: folder.fsPath });
      },
      registerCheck: (name, check) => {
        expect(isName(name) && typeof check === "function", "registerCheck(name, function)");
        return this.add({ kind: "check", name, check });
      },
      registerWebview: (source, frame) => {
        expect(isName(source) && Boolean(frame?.webview), "registerWebview(source, a WebviewView or WebviewPanel)");
        return this.addWebview(frame, source);
      },
    };
  }

  addWebview(frame: Frame, source?: string): vscode.Disposable {
    const registration = this.add({ kind: "webview", source, frame });
    frame.onDidDispose(() => registration.dispose());
    return registration;
  }

  /** `connect` gets what has been contributed so far, and all that follows. */
  connectWith(connect: Connect): void {
    this.connect = connect;
    for (const contribution of this.all.keys()) this.all.set(contribution, connect(contribution));
  }

  private some(test: (contribution: Contribution) => boolean): boolean {
    return [...this.all.keys()].some(test);
  }

  private add(contribution: Contribution): vscode.Disposable {
    this.all.set(contribution, this.connect?.(contribution));
    return new vscode.Disposable(() => {
      this.all.get(contribution)?.();
      this.all.delete(contribution);
    });
  }
}

const isName = (value: unknown) => typeof value === "string" && value.trim() !== "";

function expect(holds: boolean, what: string): void {
  if (!holds) throw new TypeError(`Drydock expected ${what}.`);
}
