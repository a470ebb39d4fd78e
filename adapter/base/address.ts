/** The window assumed where neither the server nor the config gives one. */
export const CAUTIOUS_WINDOW = 8192;

const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const PRIVATE = [
  /^10(\.\d+){3}$/,
  /^192\.168(\.\d+){2}$/,
  /^172\.(1[6-9]|2\d|3[01])(\.\d+){2}$/,
  // The shared range 100.64.0.0/10, which Tailscale uses.
  /^100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])(\.\d+){2}$/,
  // IPv6's unique local addresses.
  /^\[f[cd][\da-f]{2}:/,
  // A name with no domain, or with one that is kept for private networks.
  /^[\w-]+$/,
  /.\.(local|localhost|internal|lan|home\.arpa)$/,
];

/** Whether an address is this machine. */
export function isLoopback(url: string): boolean {
  return LOOPBACK.test(hostOf(url));
}

/**
 * Whether a model runs on the user's own hardware: a loopback or private address, and not relayed
 * to a cloud.
 */
export function isLocalModel(url: string, model: string): boolean {
  const host = hostOf(url);
  const isPrivate = PRIVATE.some((pattern) => pattern.test(host));
  return (isLoopback(url) || isPrivate) && !isCloudModel(model);
}

/** Ollama's cloud models leave the machine through the loopback server. */
export function isCloudModel(model: string): boolean {
  return /:(.*-)?cloud$/i.test(model);
}

/** The `/v1` root for an address: added to a bare origin, while a given path is kept. */
export function toApiRoot(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + (pathname.replace(/\/+$/, "") || "/v1");
}

/** The server's own root, where its native routes are. */
export function toServerRoot(apiRoot: string): string {
  return apiRoot.replace(/\/v1$/, "");
}

/** One spelling for each server, whichever loopback name was used. */
export function serverOf(url: string): string {
  const { host, port } = new URL(url);
  return isLoopback(url) ? `localhost:${port}` : host;
}

/** The address to connect to for one that a server binds: a wildcard stands for loopback. */
export function toConnectable(bind: string): string {
  const host = bind.replace(/^\[|\]$/g, "");
  if (["", "*", "0.0.0.0"].includes(host)) return "127.0.0.1";
  if (host === "::") return "[::1]";
  return host.includes(":") ? `[${host}]` : host;
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : "";
}
