import { command, js, lacks, lists, project } from "../task.ts";

const files = {
  "package.json": `{
  "name": "corner-shop",
  "version": "1.4.2",
  "description": "Prices and receipts for a small shop",
  "type": "module",
  "scripts": {
    "start": "node src/receipt.js",
    "test": "node --test"
  },
  "engines": {
    "node": ">=18"
  },
  "license": "MIT"
}
`,
  "config.json": '{\n  "currency": "EUR",\n  "port": 3000,\n  "debug": false\n}\n',
  ".gitignore": "node_modules\n*.log\n",
  "README.md": "# Corner shop\n\nWorks out prices and prints reciepts.\n\n## Running\n\nStart it with `npm start`.\n",
  "src/money.js": `export function roundCents(amount) {
  return Math.round(amount * 100) / 100;
}

export function formatPrice(amount) {
  return "€" + amount.toFixed(2);
}
`,
  "src/cart.js": `import { roundCents } from "./money.js";

const FREE_SHIPPING_FROM = 50;

// The sum of all lines, before shipping.
export function subtotal(items) {
  let sum = 0;
  for (const item of items) {
    sum += item.price * item.quantity;
  }
  return roundCents(sum);
}

export function shipping(items) {
  return subtotal(items) >= FREE_SHIPPING_FROM ? 0 : 4.9;
}

export function applyDiscount(amount, percent) {
  return roundCents(amount - (amount * percent) / 100);
}

export function isEmpty(items) {
  return items.length === 0;
}
`,
  "src/receipt.js": `import { subtotal } from "./cart.js";
import { formatPrice } from "./money.js";

export function receipt(items) {
  return "Total: " + formatPrice(subtotal(items));
}
`,
  "test/cart.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { applyDiscount, subtotal } from "../src/cart.js";

test("adds up the lines", () => {
  assert.strictEqual(subtotal([{ price: 2, quantity: 3 }]), 6);
});

test("takes a percentage off", () => {
  assert.strictEqual(applyDiscount(19.99, 10), 17.99);
});
`,
};

const CART = "src/cart.js";
const MONEY = "src/money.js";
const { change, bug, question } = project(
  "shop",
  "tuning",
  files,
  command("node test/cart.test.js"),
  js("src/receipt.js", "m.receipt([])"),
);

export default [
  change("value", "Change the port in config.json to 8080.", [["config.json", "3000", "8080"]]),
  change("value", "Bump the version to 1.5.0.", [["package.json", "1.4.2", "1.5.0"]]),
  change("value", "Shipping should be free from 75 instead of 50.", [[CART, "= 50", "= 75"]]),
  change("entry", 'Add a "lint" script to package.json that runs "eslint src".', [
    ["package.json", '"node --test"', '"node --test", "lint": "eslint src"'],
  ]),
  change(
    "entry",
    "Add dist to .gitignore.",
    [[".gitignore", "*.log\n", "*.log\ndist\n"]],
    lists(".gitignore", "node_modules", "*.log", "dist"),
  ),
  change("text", "Fix the typo in the README.", [["README.md", "reciepts", "receipts"]]),
  change(
    "function",
    "Add a function countItems(items) to src/cart.js that returns the sum of the quantities.",
    [
      [
        CART,
        "export function isEmpty",
        "export const countItems = (items) => items.reduce((n, i) => n + i.quantity, 0);\nexport function isEmpty",
      ],
    ],
    js(CART, "eq(m.countItems([{quantity: 2}, {quantity: 5}]), 7); ok(m.isEmpty([]))"),
  ),
  change(
    "behaviour",
    "applyDiscount should throw a RangeError when percent is above 100.",
    [[CART, "percent) {\n", "percent) {\n  if (percent > 100) throw new RangeError();\n"]],
    js(CART, "throws(() => m.applyDiscount(5, 101), RangeError); eq(m.applyDiscount(5, 100), 0)"),
  ),
  change("rename", "Rename formatPrice to formatEuros everywhere.", [
    [MONEY, "formatPrice", "formatEuros"],
    ["src/receipt.js", "formatPrice", "formatEuros"],
  ]),
  change("removal", "Remove the unused function isEmpty from src/cart.js.", [
    [CART, "\nexport function isEmpty(items) {\n  return items.length === 0;\n}\n", ""],
  ]),
  change(
    "new file",
    "Create src/tax.js that exports a function addTax(amount, rate), which returns amount * (1 + rate).",
    [["src/tax.js", "export const addTax = (a, r) => a * (1 + r);\n"]],
    js("src/tax.js", "eq(m.addTax(10, 0.5), 15)"),
  ),
  change(
    "several files",
    "Add a function toCents(amount) to src/money.js that returns the amount in whole cents, and add a function totalCents(items) to src/receipt.js that uses it on the subtotal.",
    [
      [
        MONEY,
        "export function formatPrice",
        "export const toCents = (a) => Math.round(a * 100);\nexport function formatPrice",
      ],
      ["src/receipt.js", "{ formatPrice }", "{ formatPrice, toCents }"],
      ["src/receipt.js", "export function", "export const totalCents = (i) => toCents(subtotal(i));\nexport function"],
    ],
    js("src/receipt.js", "eq(m.totalCents([{price: 1.5, quantity: 2}]), 300)"),
    lacks("src/receipt.js", /function toCents/),
  ),
  bug(
    "failing test",
    "The tests fail. Fix the code.",
    [CART, "item.price * item.quantity", "item.price + item.quantity"],
    js(CART, "eq(m.subtotal([{price: 4, quantity: 5}]), 20)"),
  ),
  bug(
    "failing test",
    "Make test/cart.test.js pass without changing it.",
    [MONEY, "* 100) / 100", "* 10) / 10"],
    js(MONEY, "eq(m.roundCents(1.234), 1.23)"),
  ),
  bug(
    "bug",
    "An order of exactly 50 is charged for shipping, but it should be free. Fix that.",
    [CART, ">= FREE", "> FREE"],
    js(CART, "eq(m.shipping([{price: 50, quantity: 1}]), 0); eq(m.shipping([{price: 49, quantity: 1}]), 4.9)"),
  ),
  question("How much does shipping cost for a small order?", "4.90", /4[.,]9/),
  question("Which file defines roundCents?", "src/money.js", /money\.js/),
];
