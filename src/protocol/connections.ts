import { type Static, Type } from "@sinclair/typebox";

const Text = Type.String({ maxLength: 16_384 });

/** A provider or server as the set-up page holds it. All but `id` is text as the user typed it. */
export const ConnectionForm = Type.Object(
  {
    /** A hosted provider or a saved server. Empty for a new server. */
    id: Text,
    /** A new server's id. Empty takes it from the address. */
    name: Text,
    baseUrl: Text,
    /** Empty keeps the stored key or sign-in. */
    key: Text,
    /** The model to test with. Empty takes the first that a server lists. */
    model: Text,
    /** One a line, as are the next two. */
    models: Text,
    headers: Text,
    sampling: Text,
    contextWindow: Text,
    options: Type.Record(Type.String(), Text),
  },
  { additionalProperties: false },
);
export type ConnectionForm = Static<typeof ConnectionForm>;

export const BLANK_FORM: ConnectionForm = {
  id: "",
  name: "",
  baseUrl: "",
  key: "",
  model: "",
  models: "",
  headers: "",
  sampling: "",
  contextWindow: "",
  options: {},
};

export interface ConnectionEntry {
  name: string;
  kind: "provider" | "server";
  /** Where its credential comes from, if it has one. */
  access?: "key" | "sign-in" | "environment";
  /** Drydock holds a key or settings for it, which can be removed. */
  saved: boolean;
  /** Never has a key. */
  form: ConnectionForm;
  /** The ids of a provider's models. A server's are known once it is tested. */
  models: string[];
}

export interface TestOutcome {
  /** Absent if the model answered. */
  problem?: string;
  /** The id of the model that was tried. */
  model?: string;
  models: string[];
}
