import { isRecord } from "../protocol/schema.ts";

type Node = Record<string, unknown>;

/**
 * What a JSON Schema suggests about one place in a value, pooled over its references and alternatives. It proposes
 * repairs and words errors; only the validator decides what is valid.
 */
export class Shape {
  private readonly nodes: Node[];

  constructor(
    private readonly root: object,
    private readonly schemas: unknown[] = [root],
  ) {
    const found = new Set<Node>();
    const visit = (schema: unknown): void => {
      if (!isRecord(schema) || found.has(schema)) return;
      found.add(schema);
      for (const part of [
        this.target(schema),
        schema.allOf,
        ...alternatives(schema),
        schema.then,
        schema.else,
      ].flat()) {
        visit(part);
      }
    };
    for (const schema of schemas) visit(schema);
    this.nodes = [...found];
  }

  /** Whether some value of this JSON type could be valid here. */
  allows(type: string): boolean {
    // Each node is judged once: references can lead to one by exponentially many ways, or in a circle.
    const verdicts = new Map<Node, boolean>();
    const test = (schema: unknown): boolean => {
      if (!isRecord(schema)) return schema !== false;
      const known = verdicts.get(schema);
      if (known !== undefined) return known;
      verdicts.set(schema, true);
      const types = schema.type === undefined ? listed(schema)?.map(typeOf) : [schema.type].flat();
      const verdict =
        (types?.some((own) => own === type || (own === "integer" && type === "number")) ?? true) &&
        [this.target(schema), schema.allOf].flat().every(test) &&
        alternatives(schema).every((parts) => parts.some(test));
      verdicts.set(schema, verdict);
      return verdict;
    };
    return this.schemas.length === 0 || this.schemas.some(test);
  }

  /** The values that the schema lists. Empty if it lists none, or takes other text as well. */
  get values(): unknown[] {
    const takesText = (node: Node) =>
      [node.type].flat().includes("string") && !listed(node) && alternatives(node).length === 0;
    return this.nodes.some(takesText) ? [] : [...new Set(this.nodes.flatMap((node) => listed(node) ?? []))];
  }

  get fields(): string[] {
    return [...new Set(this.nodes.flatMap((node) => (isRecord(node.properties) ? Object.keys(node.properties) : [])))];
  }

  /** A schema that lists fields and is silent on others counts as closed: its tool would ignore them unseen. */
  get closed(): boolean {
    const rules = this.nodes.flatMap((node) =>
      [node.additionalProperties, node.unevaluatedProperties, node.patternProperties].filter((r) => r !== undefined),
    );
    const hasFreeBranch = this.nodes
      .flatMap((node) => alternatives(node).flat())
      .some((part) => isRecord(part) && part.type === "object" && !part.properties && !part.required);
    return !hasFreeBranch && rules.every((rule) => rule === false) && (rules.length > 0 || this.fields.length > 0);
  }

  requires(name: string): boolean {
    return this.nodes.some((node) => Array.isArray(node.required) && node.required.includes(name));
  }

  field(name: string): Shape {
    const declared = this.nodes.flatMap(({ properties }) =>
      isRecord(properties) && Object.hasOwn(properties, name) ? [properties[name]] : [],
    );
    if (declared.length > 0) return new Shape(this.root, declared);
    const others = this.nodes.flatMap((node) => [
      node.additionalProperties,
      ...Object.values(node.patternProperties ?? {}),
    ]);
    return new Shape(this.root, others.filter(isRecord));
  }

  item(index: number): Shape {
    const schemas = this.nodes.map(({ prefixItems, items }) =>
      Array.isArray(items) ? items[index] : ((Array.isArray(prefixItems) ? prefixItems[index] : undefined) ?? items),
    );
    return new Shape(this.root, schemas.filter(isRecord));
  }

  private target({ $ref }: Node): unknown {
    if (typeof $ref !== "string" || !/^#(\/|$)/.test($ref)) return undefined;
    return pointerSteps($ref.slice(1)).reduce<unknown>(
      (node, step) => (typeof node === "object" && node !== null ? Reflect.get(node, step) : undefined),
      this.root,
    );
  }
}

export function pointerSteps(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function alternatives(node: Node): unknown[][] {
  return [node.anyOf, node.oneOf].filter((parts) => Array.isArray(parts));
}

function listed(node: Node): unknown[] | undefined {
  if ("const" in node) return [node.const];
  return Array.isArray(node.enum) ? node.enum : undefined;
}
