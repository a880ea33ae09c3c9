import { PAGE_POLICY } from "../../../protocol/preview.ts";

/**
 * The start of the `<head>` of a page that runs previews; `ownSource` is where its own files come from.
 *
 * A frame inherits the policies that its parent has at that moment. So this sets the policy for previews and makes the
 * frame that will hold them, and the page may then add a stricter policy that applies to itself alone.
 */
export function stageHead(ownSource: string): string {
  const policy = Object.entries(PAGE_POLICY).map(([directive, sources]) =>
    /^(script|style|font)-src$/.test(directive) ? `${directive} ${sources} ${ownSource}` : `${directive} ${sources}`,
  );
  return `<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<script>document.documentElement.append(Object.assign(document.createElement("iframe"), { id: "stage", title: "Preview", hidden: true }))</script>`;
}
