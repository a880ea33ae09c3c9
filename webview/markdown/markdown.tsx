import type { Token } from "markdown-it";
import { type ComponentChild, type ComponentChildren, h } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { act } from "../bridge.ts";
import { type Block, type Parsed, parseBlocks } from "./blocks.ts";
import { CodeBlock } from "./code-block.tsx";
import { type Place, placeOf, splitPlaces, targetOf } from "./links.ts";

/** Markdown's tokens become elements directly. No HTML is ever parsed, so a model's text cannot become markup. */
export function Markdown({ text }: { text: string }) {
  const parsed = useRef<Parsed>(undefined);
  parsed.current = parseBlocks(text, parsed.current);
  return (
    <div class="markdown">
      {parsed.current.blocks.map((block, index) => (
        <BlockView key={index} block={block} />
      ))}
    </div>
  );
}

function BlockView({ block }: { block: Block }) {
  return useMemo(() => <>{elements(block.tokens)}</>, [block]);
}

export function FileLink({ place, children }: { place: Place; children: ComponentChildren }) {
  const title = `Open ${place.path}${place.line ? ` at line ${place.line}` : ""}`;
  const open = (event: Event) => {
    // VS Code would otherwise follow the link itself.
    event.preventDefault();
    event.stopPropagation();
    void act("openFile", place);
  };
  return (
    // biome-ignore lint/a11y/useValidAnchor: it leads to a file, and unlike a button it wraps with the text
    <a href="#" title={title} onClick={open}>
      {children}
    </a>
  );
}

/** Plain text whose paths can be clicked. */
export function linkPaths(text: string): ComponentChild[] {
  return splitPlaces(text).map((part, index) =>
    typeof part === "string" ? (
      part
    ) : (
      <FileLink key={index} place={part.place}>
        {part.text}
      </FileLink>
    ),
  );
}

function elements(tokens: Token[]): ComponentChild[] {
  const top: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  const add = (child: ComponentChild) => (open.at(-1)?.children ?? top).push(child);
  for (const token of tokens) {
    if (token.nesting === 1) open.push({ token, children: [] });
    else if (token.nesting === 0)
      add(
        leaf(
          token,
          open.some((outer) => outer.token.tag === "a"),
        ),
      );
    else {
      const closed = open.pop();
      if (closed) add(container(closed.token, closed.children));
    }
  }
  return top;
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  const attribute = (name: string) => String(token.attrGet(name) ?? "");
  if (token.hidden) return children;
  switch (token.tag) {
    case "a":
      return link(attribute("href"), children);
    case "ol":
      return <ol start={Number(attribute("start") || 1)}>{children}</ol>;
    case "table":
      return (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        <div class="table" tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    case "th":
    case "td":
      return h(token.tag, { class: /center|right/.exec(attribute("style"))?.[0] }, children);
    default:
      return h(token.tag, null, children);
  }
}

function leaf(token: Token, inLink: boolean): ComponentChild {
  switch (token.type) {
    case "inline":
      return elements(token.children ?? []);
    case "fence":
    case "code_block":
      return <CodeBlock code={token.content.replace(/\n$/, "")} language={/^[\w+#-]*/.exec(token.info.trim())?.[0]} />;
    case "code_inline": {
      const place = inLink ? undefined : placeOf(token.content);
      const code = <code>{token.content}</code>;
      return place ? <FileLink place={place}>{code}</FileLink> : code;
    }
    case "image": {
      // Loading an image would tell its server whatever the model put in the address.
      const label = `[Image${token.content && `: ${token.content}`}]`;
      return inLink ? label : link(String(token.attrGet("src") ?? ""), label);
    }
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return inLink ? token.content : linkPaths(token.content);
  }
}

function link(href: string, children: ComponentChildren): ComponentChild {
  const target = targetOf(href);
  if (!target) return <>{children}</>;
  if ("place" in target) return <FileLink place={target.place}>{children}</FileLink>;
  return (
    <a href={target.url} title={target.url}>
      {children}
    </a>
  );
}
