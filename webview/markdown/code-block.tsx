import { act } from "../bridge.ts";
import { CopyButton, IconButton } from "../controls/icon.tsx";
import { Code } from "./code.tsx";

export function CodeBlock({ code, language }: { code: string; language?: string }) {
  return (
    <div class="code-block">
      <div class="hover-tools">
        <IconButton icon="insert" label="Insert at cursor" onClick={() => act("insert", { text: code })} />
        <CopyButton label="Copy code" text={code} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <pre tabIndex={0}>
        <Code code={code} language={language} />
      </pre>
    </div>
  );
}
