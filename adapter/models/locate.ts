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

/** The last catalogue of each server that has no fingerprint. Finding that out takes three round trips. */
const plainServers = new Map<string, string>();

/** Finds the server and what it offers. One with no fingerprint is identified again only when its offer changes. */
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
  const recognise = async (baseUrl: string) =>
    plainServers.has(baseUrl) ? "openai" : identify(baseUrl, signal);
  const { flavor } = config;
  if (session) {
    const baseUrl = toApiRoot(session.baseUrl);
    const kind = await recognise(baseUrl);
    return { baseUrl, kind, key: toKey(await session.findKey?.(), "the host's login") };
  }
  if (!config.baseUrl && flavor === "openai") {
    throw new FrontierError(
      "bad_config",
      'The "openai" flavor has no usual address. Set "baseUrl" in the config.',
    );
  }
  if (config.baseUrl || flavor) {
    const baseUrl = toApiRoot(
      config.baseUrl ?? (flavor === "omlx" ? readOmlxSettings().baseUrl : ollamaAddress()),
    );
    const seen = await recognise(baseUrl);
    // Behind a proxy that hides its fingerprint, a server is what the config says.
    const kind = seen === "openai" && flavor ? flavor : seen;
    return { baseUrl, kind, key: await findKey(config, baseUrl, kind, seen) };
  }
  // Someone who set OLLAMA_HOST means that server.
  const usual = [readOmlxSettings().baseUrl, ollamaAddress()];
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

async function findKey(
  config: Config,
  baseUrl: string,
  kind: ServerKind,
  seen: ServerKind,
): Promise<Server["key"]> {
  if (config.apiKey) return resolveApiKey(config.apiKey);
  const omlx = seen === "omlx" ? readOmlxSettings() : undefined;
  // oMLX's own key belongs with oMLX's own address, whoever names it.
  const ownKey =
    omlx && serverOf(omlx.baseUrl) === serverOf(baseUrl)
      ? (keyFromEnvironment("OMLX_API_KEY") ?? omlx.key)
      : undefined;
  if (config.backendFrom)
    return config.backendFrom === "trusted workspace" || !config.baseUrl ? ownKey : undefined;
  if (kind === "omlx")
    return ownKey ?? (config.baseUrl ? keyFromEnvironment("OMLX_API_KEY") : undefined);
  return config.baseUrl && kind !== "ollama" ? keyFromEnvironment("FRONTIER_API_KEY") : undefined;
}
