import { serverOf, toApiRoot } from "../base/address.ts";
import { FrontierError } from "../base/errors.ts";
import type { HostModel } from "../base/host.ts";
import { keyFromEnvironment, resolveApiKey, toKey } from "../config/api-key.ts";
import type { Config } from "../config/load.ts";
import { readCatalogue } from "./catalogue.ts";
import { RequestFailure } from "./failure.ts";
import { ollamaAddress } from "./ollama.ts";
import { readOmlxSettings } from "./omlx.ts";
import { type Catalogue, identify, type Server, type ServerKind } from "./server.ts";

/** The last catalogue of each server with no fingerprint, which takes three requests to tell. */
const plainServers = new Map<string, string>();

/**
 * Finds the server and what it offers. One with no fingerprint is identified again only when its
 * offer changes.
 */
export async function locateServer(
  config: Config,
  session: HostModel | undefined,
  wanted: string | undefined,
  signal: AbortSignal | undefined,
): Promise<{ server: Server; catalogue: Catalogue }> {
  const server = await findServer(config, session, signal);
  const before = plainServers.get(server.baseUrl);
  plainServers.delete(server.baseUrl);
  const catalogue = await readCatalogue(server, wanted, signal);
  const offer = JSON.stringify(catalogue);
  if (before && before !== offer) return locateServer(config, session, wanted, signal);
  if (server.kind === "openai" && catalogue.models?.length) plainServers.set(server.baseUrl, offer);
  return { server, catalogue };
}

/** The configured server, else the session's own, else a running oMLX, else a running Ollama. */
async function findServer(
  config: Config,
  session: HostModel | undefined,
  signal: AbortSignal | undefined,
): Promise<Server> {
  if (session) {
    const baseUrl = toApiRoot(session.baseUrl);
    const kind = await recognise(baseUrl, signal);
    return { baseUrl, kind, key: toKey(await session.findKey?.(), "the host's login") };
  }
  if (config.baseUrl || config.flavor) return findConfigured(config, signal);
  return findRunning(config, signal);
}

async function findConfigured(config: Config, signal: AbortSignal | undefined): Promise<Server> {
  const { flavor } = config;
  const baseUrl = toApiRoot(config.baseUrl ?? usualAddress(flavor));
  const seen = await recognise(baseUrl, signal);
  // Behind a proxy that hides its fingerprint, a server is what the config says.
  const kind = seen === "openai" && flavor ? flavor : seen;
  return { baseUrl, kind, key: await findKey(config, baseUrl, kind, seen) };
}

async function findRunning(config: Config, signal: AbortSignal | undefined): Promise<Server> {
  // Someone who set OLLAMA_HOST means that server.
  const usual = [usualAddress("omlx"), usualAddress("ollama")];
  for (const baseUrl of process.env.OLLAMA_HOST ? usual.toReversed() : usual) {
    const kind = await identify(baseUrl, signal).catch((error) => {
      if (error instanceof RequestFailure) return undefined;
      throw error;
    });
    if (kind === "omlx" || kind === "ollama")
      return { baseUrl, kind, key: await findKey(config, baseUrl, kind, kind) };
  }
  throw new FrontierError(
    "no_backend",
    `No backend found: neither oMLX at ${usual[0]} nor Ollama at ${usual[1]} answers. Start one (\`ollama serve\`), or set "baseUrl" in ~/.frontier/config.json.`,
  );
}

function usualAddress(flavor: Config["flavor"]): string {
  if (flavor === "omlx") return readOmlxSettings().baseUrl;
  if (flavor === "ollama") return ollamaAddress();
  throw new FrontierError(
    "bad_config",
    'The "openai" flavor has no usual address. Set "baseUrl" in the config.',
  );
}

async function recognise(baseUrl: string, signal: AbortSignal | undefined): Promise<ServerKind> {
  return plainServers.has(baseUrl) ? "openai" : identify(baseUrl, signal);
}

/** `kind` is what the server is taken for, and `seen` is what its own replies showed. */
async function findKey(
  config: Config,
  baseUrl: string,
  kind: ServerKind,
  seen: ServerKind,
): Promise<Server["key"]> {
  if (config.apiKey) return resolveApiKey(config.apiKey);
  const omlxKey = seen === "omlx" ? findOmlxKey(baseUrl) : undefined;
  if (config.backendFrom) {
    // An address that a workspace names gets oMLX's own key at most, and only once it is trusted.
    const mayHaveKey = config.backendFrom === "trusted workspace" || !config.baseUrl;
    return mayHaveKey ? omlxKey : undefined;
  }
  if (!config.baseUrl || kind === "ollama") return omlxKey;
  return omlxKey ?? keyFromEnvironment(kind === "omlx" ? "OMLX_API_KEY" : "FRONTIER_API_KEY");
}

/** oMLX's own key belongs with oMLX's own address, whoever names it. */
function findOmlxKey(baseUrl: string): Server["key"] {
  const settings = readOmlxSettings();
  if (serverOf(settings.baseUrl) !== serverOf(baseUrl)) return undefined;
  return keyFromEnvironment("OMLX_API_KEY") ?? settings.key;
}
