// VS Code 1.105, the oldest that Drydock installs on, has this class but does not declare it yet.

import "vscode";

declare module "vscode" {
  export class LanguageModelDataPart {
    static image(data: Uint8Array, mime: string): LanguageModelDataPart;
    mimeType: string;
    data: Uint8Array;
  }
}
