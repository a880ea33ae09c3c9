import type { SerializedAXNode } from "puppeteer-core";

const ACTS_ON =
  /^(button|link|textbox|searchbox|combobox|checkbox|radio|switch|slider|spinbutton|tab|menuitem\w*|treeitem|DisclosureTriangle)$/;
/** These say nothing themselves, so their children take their place. */
const TRANSPARENT = /^(RootWebArea|generic|none|paragraph|LabelText|MenuListPopup|LineBreak|ListMarker|InlineTextBox)$/;
const STATES = ["checked", "pressed", "selected", "expanded", "disabled", "required"] as const;

/** A page's accessibility tree as indented lines. What can be clicked or typed in has a number: its place in `targets`, from 1. */
export function outlineOf(root: SerializedAXNode | null): { text: string; targets: SerializedAXNode[] } {
  const lines: string[] = [];
  const targets: SerializedAXNode[] = [];
  const visit = (node: SerializedAXNode, depth: number, said: string): void => {
    const { role, value, children = [] } = node;
    const name = node.name?.trim() ?? "";
    const indent = " ".repeat(depth);
    if (role === "StaticText") {
      if (name && !said.includes(name)) lines.push(indent + name);
      return;
    }
    const isShown = !TRANSPARENT.test(role);
    if (isShown) {
      const number = ACTS_ON.test(role) && `[${targets.push(node)}]`;
      const states = STATES.filter((state) => node[state]);
      const words = [number, role, name && JSON.stringify(name), value && `= ${JSON.stringify(value)}`, ...states];
      lines.push(indent + words.filter(Boolean).join(" "));
    }
    for (const child of children) visit(child, isShown ? depth + 1 : depth, isShown ? `${name} ${value ?? ""}` : said);
  };
  if (root) visit(root, 0, "");
  return { text: lines.join("\n"), targets };
}
