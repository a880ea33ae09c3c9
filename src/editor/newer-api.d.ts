// Drydock's types are those of the oldest VS Code that it runs on. It uses these later additions where they exist.
import "vscode";

declare module "vscode" {
  interface TextDocument {
    /** Since 1.100. */
    readonly encoding?: string;
  }

  namespace workspace {
    /** Since 1.100. */
    const decode: ((content: Uint8Array, options: { encoding?: string }) => Thenable<string>) | undefined;
  }

  /** Since 1.106. */
  const LanguageModelDataPart: { image(data: Uint8Array, mimeType: string): LanguageModelTextPart } | undefined;
}
