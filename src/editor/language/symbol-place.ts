import { Type } from "@sinclair/typebox";

/** How a model points at a symbol: by name, since it cannot count columns. */
export const symbolPlace = {
  path: Type.String({ description: "A file where the symbol is used or defined" }),
  symbol: Type.String({ minLength: 1, description: "Its name, as written there" }),
  line: Type.Optional(Type.Integer({ minimum: 1, description: "The line that it is on" })),
};
