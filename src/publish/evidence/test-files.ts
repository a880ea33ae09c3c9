import path from "node:path";

/**
 * `test`: a test, or a helper, fixture or snapshot of one. `config`: may say which tests run. `code`: the source that
 * tests are about. `other`: documents and data.
 */
export type FileRole = "test" | "config" | "code" | "other";

const TEST_FOLDER = /(?:^|\/)(?:tests?|specs?|e2e|testdata|__(?:tests|snapshots|mocks|fixtures)__|[\w.]+\.Tests?)\//;
/** The names by which runners find tests. */
const TEST_NAME =
  /[._-](?:test|spec|test-d)\.[cm]?[jt]sx?$|^test(?:-.*)?\.[cm]?[jt]s$|^(?:test_.*|.*_test|tests?)\.py$|_test\.(?:go|exs|dart|c|cc|cpp)$|_(?:spec|test)\.rb$|[a-z]Tests?\.(?:java|kt|cs|php|swift|scala)$|^tests?\.rs$/;
const TEST_SUPPORT = /^conftest\.py$|\.(?:snap|golden)$|^(?:setupTests|(?:jest|vitest)\.setup)\./;
const CONFIG =
  /^(?:package\.json|(?:jest|vitest|vite|playwright|karma|ava)\.(?:config|conf|workspace)\..*|\.(?:mocharc|taprc|nycrc|c8rc|coveragerc).*|\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|Cargo\.toml|(?:GNU)?[mM]akefile|[jJ]ustfile|checks\.json|(?:run[-_]?)?tests?\.sh|\.gitlab-ci\.yml)$/;
const CODE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|py|go|rs|java|kt|scala|cs|fs|rb|php|swift|c|h|cc|cpp|hpp|m|mm|exs?|dart|lua|zig|hs|ml|sh|sql)$/;
const NOT_SHIPPED = /^(?:docs?|examples?|benchmarks?|bench(?:es)?|\.\w+)\/|\.d\.[cm]?ts$|(?:^|\/)[\w.-]+\.config\.\w+$/;

export function roleOf(file: string): FileRole {
  const name = path.posix.basename(file);
  if (CONFIG.test(name) && !/(?:fixtures?|testdata)_*\//.test(file)) return "config";
  if (/(?:^|\/)\.github\/workflows\//.test(file)) return "config";
  if (TEST_NAME.test(name) || TEST_SUPPORT.test(name)) return "test";
  if (TEST_FOLDER.test(file)) return /^readme/i.test(name) ? "other" : "test";
  return CODE.test(name) && !NOT_SHIPPED.test(file) ? "code" : "other";
}

/** Whether a runner would pick the file up by its name alone. */
export function hasTestName(file: string): boolean {
  return TEST_NAME.test(path.posix.basename(file));
}
