import path from "node:path";
import { expect, test } from "vitest";
import { Relocation } from "../../../../src/sandbox/copy/relocation.ts";

const relocation = (top, dir, system) => new Relocation(top, [{ name: "app", path: dir, prefix: "" }], system);

test.each([
  [String.raw`C:\src\app\test`, String.raw`D:\m\C\src\app\test`],
  [String.raw`c:\SRC\app`, String.raw`D:\m\c\SRC\app`],
  ["node C:/src/app/test.js", "node D:/m/C/src/app/test.js"],
  [String.raw`"C:\\src\\app\\lib"`, String.raw`"D:\\m\\C\\src\\app\\lib"`],
  [String.raw`C:\bin;C:\src\app\bin`, String.raw`C:\bin;D:\m\C\src\app\bin`],
  [String.raw`C:\src\app-old`, String.raw`C:\src\app-old`],
])("on Windows, %s becomes %s", (text, expected) => {
  expect(relocation("D:\\m", "C:\\src\\app", path.win32).text(text)).toBe(expected);
});

test("a network share is a folder of the copy", () => {
  const to = relocation("D:\\m", String.raw`\\nas\code\app`, path.win32);
  expect(to.text(String.raw`\\nas\code\app\a.js`)).toBe(String.raw`D:\m\nascode\app\a.js`);
});

test("a path into a copy inside the workspace stays, in any case that the system accepts", () => {
  const windows = relocation("C:\\app\\.drydock\\fs", "C:\\app", path.win32);
  expect(windows.text("c:\\app\\.drydock\\fs\\a")).toBe("c:\\app\\.drydock\\fs\\a");
  const posix = relocation("/app/.drydock/fs", "/app", path.posix);
  expect(posix.text("/app/.drydock/fs/a /app/a /APP/a")).toBe("/app/.drydock/fs/a /app/.drydock/fs/app/a /APP/a");
});
