import { js, lists, project } from "../task.ts";

const files = {
  "package.json": '{\n  "name": "gateway",\n  "type": "module"\n}\n',
  Dockerfile: 'FROM node:18-alpine\nWORKDIR /app\nCOPY . .\nEXPOSE 4000\nCMD ["node", "src/routes.js"]\n',
  "deploy/compose.yml": `services:
  api:
    build: ..
    restart: always
    ports:
      - "4000:4000"
    environment:
      LOG_LEVEL: info
      WORKERS: 2
  cache:
    image: redis:6.2
    restart: always
  db:
    image: postgres:14
    restart: always
    volumes:
      - data:/var/lib/postgresql/data
volumes:
  data:
`,
  "config/limits.json": `{
  "uploads": {
    "maxMegabytes": 20,
    "timeoutSeconds": 120,
    "types": ["png", "jpg"]
  },
  "requests": {
    "perMinute": 600,
    "burst": 50,
    "timeoutSeconds": 15
  },
  "sessions": {
    "lifetimeHours": 12,
    "perUser": 3,
    "secureCookies": false
  },
  "retries": {
    "attempts": 4,
    "backoffMs": 250
  }
}
`,
  "docs/api.md":
    "# API\n\nAll routes answer in JSON.\n\n## Routes\n\n- `GET /health`\n- `GET /users`\n\n## Support\n\nWrite to help@example.com.\n",
  "src/auth.js": `export function bearerToken(header) {
  return header.slice("Bearer ".length);
}

export function isExpired(session, now) {
  return session.expiresAt <= now;
}

export function isAdmin(user) {
  return user.role === "admin";
}
`,
  "src/routes.js": `import { isAdmin } from "./auth.js";

export function health() {
  return { status: 200, body: "ok" };
}

export function listUsers(user, users) {
  if (!isAdmin(user)) {
    return { status: 401, body: "Not allowed" };
  }
  console.log("listing users");
  return { status: 200, body: users };
}
`,
};

const [COMPOSE, LIMITS, AUTH, ROUTES] = ["deploy/compose.yml", "config/limits.json", "src/auth.js", "src/routes.js"];
const { change, bug, question } = project(
  "gateway",
  "report",
  files,
  js(ROUTES, "eq(m.listUsers({role: 'admin'}, []).status, 200); ok(m.health())"),
);

export default [
  change("value", "Upgrade postgres to 16 in compose.yml.", [[COMPOSE, "postgres:14", "postgres:16"]]),
  change("value", "Use node:22-alpine in the Dockerfile.", [["Dockerfile", "18", "22"]]),
  change("value", "In config/limits.json, raise the timeout for requests to 30 seconds.", [[LIMITS, ": 15", ": 30"]]),
  change("value", "Turn on secure cookies.", [[LIMITS, "false", "true"]]),
  change("value", "listUsers should answer 403 rather than 401 for someone who is not an admin.", [
    [ROUTES, "401", "403"],
  ]),
  change("entry", "Allow gif uploads too, in config/limits.json.", [[LIMITS, '"jpg"', '"jpg", "gif"']]),
  change("entry", "Add the environment variable TZ with the value UTC to the api service.", [
    [COMPOSE, "WORKERS: 2\n", "WORKERS: 2\n      TZ: UTC\n"],
  ]),
  change("text", "Add `GET /version` to the list of routes in docs/api.md.", [
    ["docs/api.md", "users`\n", "users`\n- `GET /version`\n"],
  ]),
  change(
    "function",
    'Add an exported function notFound() to src/routes.js that returns status 404 and the body "Not found".',
    [
      [
        ROUTES,
        "export function health",
        'export const notFound = () => ({ status: 404, body: "Not found" });\nexport function health',
      ],
    ],
    js(ROUTES, "eq(m.notFound(), {status: 404, body: 'Not found'})"),
  ),
  change(
    "behaviour",
    'bearerToken should return null if the header is missing or does not start with "Bearer ".',
    [[AUTH, "return header.slice", 'return !header?.startsWith("Bearer ") ? null : header.slice']],
    js(AUTH, "eq([undefined, 'Basic x', 'Bearer t'].map(m.bearerToken), [null, null, 't'])"),
  ),
  change(
    "behaviour",
    'Let isAdmin also accept the role "owner".',
    [[AUTH, '"admin"', '"admin" || user.role === "owner"']],
    js(AUTH, "eq(['owner', 'admin', 'guest'].map((role) => m.isAdmin({role})), [true, true, false])"),
  ),
  change("rename", "Rename isAdmin to hasAdminRole in src/auth.js and wherever it is used.", [
    [AUTH, "isAdmin", "hasAdminRole"],
    [ROUTES, "isAdmin", "hasAdminRole"],
  ]),
  change("removal", "Get rid of the console.log in src/routes.js.", [
    [ROUTES, '  console.log("listing users");\n', ""],
  ]),
  change(
    "new file",
    "Create a .dockerignore that lists node_modules and .git.",
    [[".dockerignore", "node_modules\n.git\n"]],
    lists(".dockerignore", "node_modules", ".git"),
  ),
  change("several files", "Change port 4000 to 5000 in the Dockerfile and in deploy/compose.yml.", [
    ["Dockerfile", "4000", "5000"],
    [COMPOSE, "4000", "5000"],
  ]),
  bug(
    "bug",
    "Fresh sessions count as expired and old ones as valid. Fix the bug.",
    [AUTH, "<= now", ">= now"],
    js(AUTH, "eq([m.isExpired({expiresAt: 1}, 5), m.isExpired({expiresAt: 9}, 5)], [true, false])"),
  ),
  question("How many requests per minute are allowed?", "600", /\b600\b/),
  question("Which redis version do we deploy?", "6.2", /6\.2/),
];
