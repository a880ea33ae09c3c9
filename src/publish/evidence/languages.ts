import type { Parser, SyntaxNode } from "@lezer/common";

/** A mark that keeps a test from running, or from counting when it fails. */
export type Skip = "always" | "sometimes" | "may fail";

/**
 * `exact` compares with an expected value, and `loose` accepts many. `boolean` compares with true or false, which may be
 * written either way. `void` cannot fail, or cannot be reached.
 */
export type Strength = "exact" | "boolean" | "loose" | "void";

type TextOf = (node: SyntaxNode) => string;

interface Declaration {
  kind: "test" | "group";
  title: string;
  skips: Skip[];
  focused?: boolean;
}

/** How a language's usual runners spell tests, skips and assertions. */
export interface Language {
  parser(path: string): Promise<Parser>;
  declaration(node: SyntaxNode, textOf: TextOf): Declaration | undefined;
  /** An assertion, or a row of a table of cases. */
  assertion(node: SyntaxNode, textOf: TextOf): { text: string; strength: Strength } | undefined;
  /** A statement that skips the test that it is in. */
  skipCall?: RegExp;
  fileSkips?(source: string): Skip[];
}

const LOOSE_MATCHER =
  /\.not\.|\bnot(?:Deep|Strict)*Equal|(?:assert|\.)Not[A-Z]|toBe(?:Defined|Truthy|Falsy|TypeOf|InstanceOf|Greater|Less)|expect\.any|\b(?:ok|notOk)\(|IsNotNone|IsInstance|assert(?:Greater|Less)|assert_ne!/;
const BARE_ASSERT = /^(?:assert!?|[\w.]*(?:assertTrue|\.True))\s*[ (]/;
const BOOLEAN = /[(,]\s*(?:true|false|True|False)\s*[,)]|(?:==|\bis) (?:True|False)\b/;

function asserted(text: string): { text: string; strength: Strength } {
  const loose = BARE_ASSERT.test(text) ? !/==|\bis None\b/.test(text) : LOOSE_MATCHER.test(text);
  return { text, strength: loose ? "loose" : BOOLEAN.test(text) ? "boolean" : "exact" };
}

/** Whether the node is an element of a list that is passed to a call or decorator like `owner`. */
function isRow(node: SyntaxNode, textOf: TextOf, owner: RegExp): boolean {
  const list = node.parent;
  const call = list?.parent?.name === "ArgList" ? list.parent.parent : undefined;
  return list?.name === "ArrayExpression" && /^\w/.test(node.name) && !!call && owner.test(textOf(call));
}

const JS_DECLARATION = /^(?:(?:t|Deno)\.(?=test))?([xf]?)(it|test|specify|describe|suite|context)((?:\.\w+)*)\s*[(`<]/;
const JS_MODIFIER =
  /^(?:\.(?:skip|todo|only|each|for|concurrent|sequential|serial|fails|failing|fixme|skipIf|runIf|describe))*$/;
const JS_ASSERTION =
  /^(?:expect(?:\.\w+|TypeOf)?\s*[(<][\s\S]*\)\s*\.\w|(?:require\(["'][\w:/]+["']\)|(?:t\.)?assert)(?:\.\w+)*\(|(?:assert|expect|check|verify)[A-Z]\w*\(|(?:t\.)?(?:(?:not|deep|strict|Deep|Strict)*[eE]quals?|ok|notOk|throws|rejects|doesNot\w+)\(|t\.(?:is|not|true|false|truthy|falsy|same|strictSame|match|like|regex|snapshot|error|throwsAsync)\(|[^\n{]{0,200}\.should\.)/;

const javascript: Language = {
  async parser(path) {
    const dialect = /\.[cm]?ts$/.test(path) ? "ts" : path.endsWith(".tsx") ? "ts jsx" : "jsx";
    return (await import("@lezer/javascript")).parser.configure({ dialect });
  },
  declaration(node, textOf) {
    if (node.name !== "CallExpression" || node.parent?.name === "CallExpression") return undefined;
    const [, prefix, word = "", modifiers = ""] = JS_DECLARATION.exec(textOf(node)) ?? [];
    const args = node.getChild("ArgList");
    const first = args?.firstChild?.nextSibling;
    if (!word || !args || !first || !JS_MODIFIER.test(modifiers) || /^(?:\)|Arrow|Function)/.test(first.name))
      return undefined;
    const options = args.getChildren("ObjectExpression").map(textOf).join();
    const option = /\b(?:skip|todo)\s*:\s*(?!false\b)(\S+)/.exec(options)?.[1];
    const skips: Skip[] = [];
    if (prefix === "x" || /\.(?:skip|todo|fixme)\b/.test(modifiers)) skips.push("always");
    if (modifiers.includes(".fail")) skips.push("may fail");
    if (/If\b/.test(modifiers)) skips.push("sometimes");
    if (option) skips.push(/^(?:true|["'`])/.test(option) ? "always" : "sometimes");
    return {
      kind: /describe|suite|context/.test(word + modifiers) ? "group" : "test",
      title: textOf(first)
        .replace(/^["'`]|["'`]$/g, "")
        .replace(/\\(["'`\\])/g, "$1"),
      skips,
      focused: prefix === "f" || modifiers.includes(".only") || /\bonly\s*:\s*true/.test(options),
    };
  },
  assertion(node, textOf) {
    if (isRow(node, textOf, /^[\w.]+\.(?:each|for)\b/)) return { text: textOf(node), strength: "exact" };
    const isCall = node.name === "CallExpression" || node.name === "MemberExpression";
    return isCall && JS_ASSERTION.test(textOf(node)) ? asserted(textOf(node)) : undefined;
  },
  skipCall: /^(?:return )?(?:t|this|ctx|context|test)\.(?:skip|todo)\((?![^)]*=>)(?!.*\bfunction\b)[^,]*\);?$/,
};

function pythonSkips(text: string): Skip[] {
  return [
    ...text.matchAll(/\b(skip(?:[iI]f|Unless)?|xfail|expectedFailure)\b(\(\s*(?:True\b|reason|["')]))?(\()?/g),
  ].map(([, mark, constant, call]) => {
    if (/fail/i.test(mark ?? "")) return "may fail";
    return mark === "skip" || constant || !call ? "always" : "sometimes";
  });
}

const python: Language = {
  parser: async () => (await import("@lezer/python")).parser,
  declaration(node, textOf) {
    const decorated = node.name === "DecoratedStatement";
    const definition = decorated ? node.lastChild : node.parent?.name === "DecoratedStatement" ? null : node;
    const name = definition?.name.endsWith("Definition") && definition.getChild("VariableName");
    if (!definition || !name) return undefined;
    const title = textOf(name);
    const decorators = node.getChildren("Decorator").map(textOf);
    // A mark on one row of a table comes with that row, and skips no test that ran before.
    const skips = pythonSkips(decorators.filter((text) => !text.includes("parametrize")).join("\n"));
    if (definition.name === "ClassDefinition") {
      const bases = definition.getChild("ArgList");
      if (/^\s+__test__ = False/m.test(textOf(definition))) skips.push("always");
      return /^Test|Tests?$|Mixin$/.test(title) || (bases && /Test/.test(textOf(bases)))
        ? { kind: "group", title, skips }
        : undefined;
    }
    const owner = node.parent?.parent;
    const isCollected =
      !owner || (owner.name === "ClassDefinition" && /^class[^:]*(?:Test|Mixin|\()/.test(textOf(owner)));
    const isTest = title.startsWith("test") && isCollected && !decorators.some((text) => text.includes("fixture"));
    return isTest ? { kind: "test", title, skips } : undefined;
  },
  assertion(node, textOf) {
    if (isRow(node, textOf, /^@[\w.]*parametrize/)) return { text: textOf(node), strength: "exact" };
    const isCall =
      node.name === "CallExpression" &&
      /^(?:[\w.]*\b_?(?:assert|check_|verify_)\w*|pytest\.(?:raises|warns))\(/.test(textOf(node));
    return isCall || node.name === "AssertStatement" ? asserted(textOf(node).trim()) : undefined;
  },
  skipCall: /^(?:pytest\.(?:skip|xfail)|self\.skipTest|raise (?:unittest\.)?SkipTest)\b/,
  fileSkips: (source) => [
    ...pythonSkips(source.match(/^(?:pytestmark\b|pytest\.skip\().*$/gm)?.join("\n") ?? ""),
    ...(/^__test__ = False/m.test(source) ? ["always" as const] : []),
  ],
};

const GO_FAILURE = /^\w+\.(?:Error|Fatal|Fail)(?:f|Now)?\(/;

const go: Language = {
  parser: async () => (await import("@lezer/go")).parser,
  declaration(node, textOf) {
    if (node.name !== "FunctionDecl" && node.name !== "MethodDecl") return undefined;
    const title = /^func\s*(?:\([^)]*\)\s*)?((?:Test|Example|Fuzz)(?![a-z])\w*)\(/.exec(textOf(node))?.[1];
    return title && title !== "TestMain" ? { kind: "test", title, skips: [] } : undefined;
  },
  assertion(node, textOf) {
    if (node.name === "Element" && node.lastChild?.name === "LiteralValue")
      return { text: textOf(node), strength: "exact" };
    if (node.name === "CallExpr") return /^[\w.]+\(t,/.test(textOf(node)) ? asserted(textOf(node)) : undefined;
    const block = node.name === "IfStatement" ? node.getChild("Block") : null;
    if (!block?.getChildren("ExprStatement").some((statement) => GO_FAILURE.test(textOf(statement)))) return undefined;
    // The condition says when the test fails, so it is exact when it looks for a difference.
    const text = textOf(node)
      .slice("if".length, block.from - node.from)
      .trim();
    return { text, strength: /!/.test(text) ? "exact" : "loose" };
  },
  skipCall: /^\w+\.Skip(?:f|Now)?\(/,
  fileSkips: (source) => (/^\/\/(?:go:build| \+build) /m.test(source) ? ["sometimes"] : []),
};

const rust: Language = {
  parser: async () => (await import("@lezer/rust")).parser,
  declaration(node, textOf) {
    const item = node.name === "AttributeItem" ? node.lastChild : null;
    const name = item?.getChild("BoundIdentifier");
    if (!item || !name) return undefined;
    const attributes = node.getChildren("Attribute").map(textOf).join("\n");
    const marks = attributes.match(/^#\[(?:ignore|should_panic|cfg\((?!test\))|cfg_attr\(.*\bignore\b)/gm) ?? [];
    const skips = marks.map(
      (mark): Skip => (mark.includes("cfg") ? "sometimes" : mark.includes("panic") ? "may fail" : "always"),
    );
    const [kind, marker] =
      item.name === "ModItem"
        ? (["group", /cfg\(.*\btest\b/] as const)
        : (["test", /^#\[(?:[\w:]*test|test_case|quickcheck)\b/m] as const);
    return marker.test(attributes) ? { kind, title: textOf(name), skips } : undefined;
  },
  assertion(node, textOf) {
    const isCall = node.name === "MacroInvocation" || node.name === "CallExpression";
    return isCall && /^(?:\w+::)*(?:\w*assert|check)\w*!?\s*\(/.test(textOf(node)) ? asserted(textOf(node)) : undefined;
  },
  fileSkips: (source) => (/^#!\[cfg\((?!test\))/m.test(source) ? ["sometimes"] : []),
};

export function languageOf(path: string): Language | undefined {
  if (/\.[cm]?[jt]sx?$/.test(path)) return javascript;
  return { py: python, go, rs: rust }[/\.(py|go|rs)$/.exec(path)?.[1] ?? ""];
}
