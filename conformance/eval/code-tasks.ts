import type { Files, Question } from "./task.ts";

const SHOP: Files = {
  "package.json":
    '{\n  "name": "shop",\n  "scripts": { "test": "vitest run", "lint": "eslint src" }\n}\n',
  "src/config.js": `export const PORT = 8431;
export const ADMIN_PORT = 9102;
export const MAX_RETRIES = 17;
export const MAX_UPLOADS = 64;
`,
  "src/routes.js": `import { listOrders, cancelOrder, showOrder } from "./orders.js";

export function mount(app) {
  app.get("/orders", listOrders);
  app.get("/orders/:id", showOrder);
  app.delete("/orders/:id", cancelOrder);
}
`,
  "src/orders.js": `import { find, findAll } from "./store.js";

export const listOrders = () => findAll("purchases");
export const showOrder = (id) => find("purchases", id);

export function cancelOrder(id) {
  const order = showOrder(id);
  if (!order) throw new MissingError(id);
  if (order.shipped) throw new TooLateError(id);
  order.cancelled = true;
}
`,
  "src/store.js": `const url = process.env.SHOP_DB_URL;
const level = process.env.SHOP_LOG_LEVEL;

export const findAll = (table) => connect(url, level).all(table);
export const find = (table, id) => findAll(table).find((row) => row.id === id);
`,
  "src/pricing.js": `export function addTax(cents) {
  return Math.round(cents * 1.2);
}

export function shippingFor(cents) {
  return cents >= 7500 ? 0 : 495;
}
`,
};

const NOTES: Files = {
  "notes/settings.py":
    'PAGE_SIZE = 35\nCACHE_SECONDS = 840\nTITLE_LIMIT = 120\nARCHIVE = "cold_notes"\n',
  "notes/auth.py": `import hashlib

def hash_password(text, salt):
    return hashlib.scrypt(text, salt=salt, n=16384, r=8, p=1)

def etag(body):
    return hashlib.md5(body).hexdigest()
`,
  "notes/text.py": `def slugify(title):
    return title.lower().replace(" ", "-")

def shorten(title, limit):
    return title[:limit]
`,
  "notes/views.py": `from .text import shorten, slugify

def create_note(title):
    if not title:
        return 422
    return {"slug": slugify(title)}

def preview_note(note):
    if note is None:
        return 404
    return shorten(note.title, 20)
`,
};

function ask(
  id: string,
  files: Files,
  attach: string[],
  prompt: string,
  answer: string,
  decoys: string[],
): Question {
  return { kind: "code", id, files, attach, prompt, answer, decoys };
}

/** Answer from a codebase: with the file attached, with the file named, and with neither. */
export const CODE_TASKS = [
  ask(
    "shipped",
    SHOP,
    ["src/orders.js"],
    "Which error does cancelling a shipped order throw?",
    "TooLateError",
    ["MissingError"],
  ),
  ask("empty-title", NOTES, ["notes/views.py"], "Which status does an empty title get?", "422", [
    "404",
  ]),
  ask(
    "delete-route",
    SHOP,
    ["src/routes.js"],
    "Which handler serves DELETE requests?",
    "cancelOrder",
    ["listOrders"],
  ),
  ask("admin-port", SHOP, [], "What is the admin port in src/config.js?", "9102", ["8431"]),
  ask(
    "password-hash",
    NOTES,
    [],
    "Which algorithm does notes/auth.py use for passwords?",
    "scrypt",
    ["md5"],
  ),
  ask(
    "database-variable",
    SHOP,
    [],
    "Which environment variable gives the database address in src/store.js?",
    "SHOP_DB_URL",
    ["SHOP_LOG_LEVEL"],
  ),
  ask("max-retries", SHOP, [], "What is the value of MAX_RETRIES?", "17", ["64"]),
  ask("slugify-file", NOTES, [], "Which file defines slugify?", "text.py", [
    "auth.py",
    "settings.py",
    "limit",
  ]),
  ask("cache-seconds", NOTES, [], "What is CACHE_SECONDS set to?", "840", ["120"]),
  ask("free-shipping", SHOP, [], "From how many cents is shipping free?", "7500", ["1.2"]),
  ask("lint-tool", SHOP, [], "Which linter does this project use?", "eslint", [
    "vitest",
    "prettier",
  ]),
  ask("orders-table", SHOP, [], "Which table does listOrders read?", "purchases", ["TooLateError"]),
];
