import { useLayoutEffect, useRef } from "preact/hooks";
import { useFolded } from "../controls/long-text.tsx";
import { Code } from "../markdown/code.tsx";

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal colours begin with one
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;

/** A tool's text, folded if it is long. With `follow`, it shows the newest lines unless the user has scrolled up. */
export function Output({ text, language, follow }: { text: string; language?: string; follow?: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  const plain = text.replace(TERMINAL_CODES, "");
  const [short, toggle] = useFolded(follow ? "" : plain);
  useLayoutEffect(() => {
    if (follow && atEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);
  return (
    <>
      <pre
        ref={box}
        class={follow ? "output following" : "output"}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < 6;
        }}
      >
        <Code code={follow ? plain : short} language={language} />
      </pre>
      {toggle}
    </>
  );
}
