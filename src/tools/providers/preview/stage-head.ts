import { PAGE_POLICY } from "../../../protocol/preview.ts";

/**
 * The start of the `<head>` of a page that runs previews; `ownSource` is where its own files come from.
 *
 * A frame inherits the policies that its parent has at that moment. So this sets the policy for previews and makes the
 * frames that will hold them, and the page may then add a stricter policy that applies to itself alone. They must stay
 * where they are, before the body: a frame that is moved loads again, under the stricter policy.
 */
export function stageHead(ownSource: string): string {
  const policy = Object.entries(PAGE_POLICY).map(([directive, sources]) =>
    /^(script|style|font)-src$/.test(directive) ? `${directive} ${sources} ${ownSource}` : `${directive} ${sources}`,
  );
  return `<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<script>for (const [id, title] of [["stage", "Preview"], ["player", "Player"]]) document.documentElement.append(Object.assign(document.createElement("iframe"), { id, title, hidden: true }))</script>`;
}
