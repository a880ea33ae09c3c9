import fc from "fast-check";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { appendText, decodeText, encodeExactly, encodeLike, isBinary } from "../../../../src/workspace/text/codec.ts";
import { applyEdits } from "../../../../src/workspace/text/edit.ts";

const raw = (text) => Buffer.from(text, "latin1");
const shown = (bytes) => Buffer.from(bytes).toString("latin1");
const edit = async (bytes, oldText, newText, hint?) => shown(await applyEdits(bytes, [{ oldText, newText }], hint));

describe.each([
  ["utf8", "naïve 日本語 😀"],
  ["utf8", "\ufeffnaïve"],
  ["utf16le", "\ufeff日本語 😀"],
  ["utf16be", "\ufeff日本語 😀"],
  ["utf16le", "no mark, café"],
  ["utf16be", "no mark, café"],
  ["windows1252", "café €"],
  ["windows1252", "Größe ändern für die Übersicht – „schön“"],
  ["windows1252", "A configuração não é válida, verifique a ligação e as opções"],
  ["windows1250", "Příliš žluťoučký kůň úpěl ďábelské ódy, když přišel večer domů"],
  ["windows1251", "Проверка настроек перед запуском программы"],
  ["koi8r", "Проверка настроек перед запуском программы"],
  ["windows1253", "Έλεγχος των ρυθμίσεων πριν από την εκκίνηση"],
  ["shiftjis", "設定を表示するソフトの機能です"],
  ["shiftjis", "日本語"],
  ["eucjp", "設定を表示するソフトの機能です"],
  ["gbk", "在启动程序之前检查配置文件"],
  ["big5", "在啟動程式之前檢查設定檔案"],
  ["euckr", "프로그램을 시작하기 전에 설정을 확인합니다"],
])("a file in %s that says %s", (encoding, words) => {
  const file = (value) => iconv.encode(`${words}\r\nlet value = ${value};\r\n`, encoding);
  const text = words.replace("\ufeff", "");

  test("is read, and takes an edit in its own encoding", async () => {
    expect((await decodeText(file(1))).text).toBe(`${text}\r\nlet value = 1;\r\n`);
    expect(await edit(file(1), "= 1", `= ${text}`)).toBe(shown(file(text)));
    expect(shown(await encodeLike(file(1), `${text}\nlet value = 2;`))).toBe(shown(file(2)));
  });

  test.each(["utf8", "windows1252", "shiftjis", "gb18030"])("keeps its bytes when taken for %s", async (hint) => {
    expect(await edit(file(1), "= 1", "= 2", hint)).toBe(shown(file(2)));
    const { text: seen } = await decodeText(file(1), hint);
    expect(shown(await encodeLike(file(1), seen.replace("= 1", "= 2"), hint))).toBe(shown(file(2)));
  });
});

describe("a stray byte", () => {
  const damaged = (text) => raw(`\xc3\xa9\xc3\xa9\xc3\xa9\n${text}`);

  test("reads as U+FFFD, and survives being echoed back, even on a line that moves", async () => {
    const before = damaged("a \xff b\nc\nd\n");
    expect(await decodeText(before)).toEqual({ text: "ééé\na \ufffd b\nc\nd\n", encoding: "utf8" });
    expect(await edit(before, "a \ufffd b", "A \ufffd B")).toBe(shown(damaged("A \xff B\nc\nd\n")));
    expect(await edit(before, "a \ufffd b\nc\nd", "c\nd\na \ufffd b")).toBe(shown(damaged("c\nd\na \xff b\n")));
  });

  test("goes when the edit removes it, and its neighbour stays itself", async () => {
    expect(await edit(damaged("a\xfe\nb\xff\n"), "a\ufffd\n", "")).toBe(shown(damaged("b\xff\n")));
  });

  test("stays with its line when two lines swap", async () => {
    const swapped = await edit(damaged("one \xfe\ntwo \xff\n"), "one \ufffd\ntwo \ufffd", "two \ufffd\none \ufffd");
    expect(swapped).toBe(shown(damaged("two \xff\none \xfe\n")));
  });

  test("is not turned into a real U+FFFD when its line is copied", async () => {
    expect(await edit(damaged("a\xff\n"), "a\ufffd\n", "a\ufffd\na\ufffd\n")).toBe(shown(damaged("a\xff\na\xff\n")));
  });

  test("is not replaced by a real U+FFFD when two edits move it", async () => {
    const edits = [
      { oldText: "a\ufffd\n", newText: "" },
      { oldText: "b\n", newText: "b\na\ufffd\n" },
    ];
    await expect(applyEdits(damaged("a\xff\nb\n"), edits)).rejects.toMatchObject({ code: "text.unencodable" });
  });

  test("at the end of a truncated UTF-16 file stays", async () => {
    expect(await edit(raw("\xff\xfea\0b\0c"), "a", "x")).toBe("\xff\xfex\0b\0c");
  });
});

test.each([
  ["caf\xe9 x\n", "→", /windows1252.*U\+2192/],
  ["caf\xe9 x\n", "\ufffd", /U\+FFFD/],
  ["x\n", "\ud83d", /U\+D83D/],
  ["\xff\xfex\0", "\0", /NUL/],
  ["x\n", "\0", /NUL/],
])("%j refuses the text %j", async (before, text, message) => {
  await expect(edit(raw(before), "x", text)).rejects.toMatchObject({
    code: "text.unencodable",
    message: expect.stringMatching(message),
  });
});

test("files.encoding decides for new files and unmarked ones, but a BOM wins", async () => {
  expect(shown(await encodeLike(null, "é", "windows1252"))).toBe("\xe9");
  expect(shown(await encodeLike(null, "a", "utf8bom"))).toBe("\xef\xbb\xbfa");
  expect(shown(await encodeLike(null, "a", "utf16be"))).toBe("\xfe\xff\0a");
  expect((await decodeText(raw("\xe9"), "windows1251")).text).toBe("й");
  expect(await decodeText(raw("\xef\xbb\xbf\xc3\xa9"), "windows1251")).toEqual({ text: "é", encoding: "utf8bom" });
  await expect(decodeText(raw("a"), "klingon")).rejects.toMatchObject({ code: "text.unknown_encoding" });
});

test("every value of files.encoding is known", async () => {
  const names =
    "cp437 cp850 cp852 cp857 cp865 cp866 cp950 cp1125 macroman koi8r koi8u koi8ru koi8t gbk gb2312 gb18030 big5hkscs " +
    "shiftjis eucjp euckr windows874 windows1255 windows1258 iso88591 iso885911 iso885916";
  for (const name of names.split(" ")) expect(await edit(raw("a\n\xb0\xa1\n"), "a", "b", name)).toBe("b\n\xb0\xa1\n");
});

test.each([
  ["a\r\nb\nc\r\n", "a\nB\nn\nc\n", "a\r\nB\nn\nc\r\n"],
  ["a\nb", "a\nc\n", "a\nc"],
  ["a\n", "b", "b\n"],
  ["a\n", "", ""],
  ["\xef\xbb\xbfa\n", "\ufeffb\n", "\xef\xbb\xbfb\n"],
])("writing over %j the text %j keeps its form", async (before, text, after) => {
  expect(shown(await encodeLike(raw(before), text))).toBe(after);
});

test("an editor's text is taken with its own endings, and appended text with the file's", async () => {
  expect(shown(await encodeExactly(raw("\xe9\r\n"), "é\nb"))).toBe("\xe9\nb");
  expect(shown(await appendText(raw("\xe9\r\n"), "è\n"))).toBe("\xe9\r\n\xe8\r\n");
});

test("binary files are told from UTF-16", () => {
  const files = ["\x89PNG\r\n\x1a\n\0\0\0\r", "\x01\0\x02\0\x03\0", "a\0b\0\n\0", ""];
  expect(files.map((file) => isBinary(raw(file)))).toEqual([true, true, false, false]);
});

test("whatever the bytes and the guess, those outside an edit never change", async () => {
  const byte = fc.oneof(fc.integer({ min: 1, max: 255 }), fc.constantFrom(10, 13, 0x30, 0x5c, 0x81, 0xc3, 0xa9, 0xe3));
  const noise = fc.array(byte, { maxLength: 40 }).map((bytes) => shown(bytes));
  const hints = fc.constantFrom(
    undefined,
    "utf8",
    "windows1252",
    "shiftjis",
    "eucjp",
    "gb18030",
    "cp950",
    "big5hkscs",
    "euckr",
  );
  const property = fc.asyncProperty(noise, noise, hints, async (head, tail, hint) => {
    const file = (value) => `-${head}\nvalue=${value} ${tail}`;
    expect(await edit(raw(file(1)), "value=1", "value=22", hint)).toBe(file(22));
    const { text } = await decodeText(raw(file(1)), hint);
    expect(shown(await encodeLike(raw(file(1)), text.replace("value=1", "value=22"), hint))).toBe(file(22));
    expect(await edit(raw(file(1)), text, text.replace("value=1", "value=22"), hint)).toBe(file(22));
  });
  await fc.assert(property, { seed: 3, numRuns: 600 });
});
