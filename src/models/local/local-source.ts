import type { ModelListing, ModelSource, OpenedModel } from "../model-client.ts";
import type { InstallOptions } from "./installer.ts";
import type { LocalModels } from "./local-models.ts";

/** Trained for tool use, answers without thinking first, and writes calls as the JSON that the grammar enforces. */
const SUGGESTED = { id: "unsloth/Qwen3-4B-Instruct-2507-GGUF:Q4_K_M", bytes: 2.5e9 };

/** GGUF models run by Drydock itself. Nothing more is loaded until one is wanted. */
export class LocalSource implements ModelSource {
  readonly id = "local";
  readonly name = "The built-in model";
  private models?: Promise<LocalModels>;

  constructor(private readonly options: InstallOptions) {}

  async list(): Promise<ModelListing[]> {
    return (await this.load()).list(SUGGESTED);
  }

  async open(modelId: string): Promise<OpenedModel> {
    return (await this.load()).open(modelId);
  }

  dispose(): void {
    void this.models?.then((models) => models.dispose());
    this.models = undefined;
  }

  private load(): Promise<LocalModels> {
    this.models ??= import("./local-models.ts").then(({ LocalModels }) => new LocalModels(this.options));
    return this.models;
  }
}
