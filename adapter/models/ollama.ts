import { isCloudModel, toConnectable } from "../base/address.ts";
import { FrontierError } from "../base/errors.ts";
import { listOf, toCount } from "../base/json.ts";
import { type Catalogue, type ListedModel, LOAD_MS, probe, query, type Server } from "./server.ts";

interface Entry {
  name?: string;
  remote_host?: string;
  capabilities?: string[];
  context_length?: number;
  parameters?: string;
  model_info?: Record<string, unknown>;
}

type Signal = AbortSignal | undefined;

/** Ollama's window where nothing says otherwise. */
const DEFAULT_WINDOW = 4096;

/** The `/v1` root that `OLLAMA_HOST` names, read as Ollama reads it. */
export function ollamaAddress(variable = process.env.OLLAMA_HOST ?? ""): string {
  const value = variable.replace(/^[\s"']+|[\s"']+$/g, "");
  if (value === "ollama.com") return "https://ollama.com/v1";
  const [, scheme, host = "", port, path = ""] =
    /^(?:(https?):\/\/)?(\[.*\]|[^:/]*|[\da-f:]+)(?::(\d+))?(\/.*)?$/i.exec(
      value === "::" ? "[::]" : value,
    ) ?? [];
  const suffix = port ? `:${port}` : scheme ? "" : ":11434";
  const address = `${scheme ?? "http"}://${toConnectable(host)}${suffix}${path.replace(/(\/v1)?\/*$/, "")}/v1`;
  if (URL.canParse(address) && (host || port || !value)) return address;
  throw new FrontierError(
    "bad_config",
    `OLLAMA_HOST is "${value}", which is not an address. Set it like 127.0.0.1:11434.`,
  );
}

/** Lists Ollama's chat models, or gives no list if its own routes are closed. */
export async function listOllama(
  server: Server,
  wanted: string | undefined,
  signal: Signal,
): Promise<Catalogue> {
  const tags = await query<{ models?: Entry[] }>(server, "/api/tags", { signal });
  if (!tags) return {};
  const loaded = wanted ? [] : await listLoaded(server, signal);
  const models = await Promise.all(
    listOf(tags.models).map(async (entry) => {
      const id = `${entry.name}`;
      const aliases = [id.replace(/:latest$/, "")];
      // Before 0.30 only /api/show tells an embedder from a chat model.
      const relevant = !entry.capabilities && (!wanted || [id, ...aliases].includes(wanted));
      const { capabilities, remote_host } = {
        ...entry,
        ...(relevant && (await show(server, id, signal))),
      };
      if (capabilities && !capabilities.includes("completion")) return [];
      const cloud = isCloudModel(id) || Boolean(remote_host);
      return {
        id,
        aliases,
        cloud,
        loaded: loaded.some(({ name }) => name === id),
        supportsTools: capabilities?.includes("tools"),
      };
    }),
  );
  return { models: models.flat() };
}

/**
 * Loads a model and reads the window in force. Being loaded already is not enough: another client may have asked for
 * a larger window, which a `/v1` request would undo.
 */
export async function measureOllamaWindow(
  server: Server,
  { id, cloud }: ListedModel,
  signal: Signal,
): Promise<number | undefined> {
  if (cloud) {
    const facts = Object.entries((await show(server, id, signal))?.model_info ?? {});
    return toCount(facts.find(([key]) => key.endsWith(".context_length"))?.[1]);
  }
  await probe(server, "/api/generate", { signal, body: { model: id }, waitMs: LOAD_MS });
  const running = (await listLoaded(server, signal)).find(
    ({ name }) => name === id || name === `${id}:latest`,
  );
  if (running?.context_length) return toCount(running.context_length);
  const parameters = (await show(server, id, signal))?.parameters;
  return Number(/^num_ctx\s+(\d+)/m.exec(parameters ?? "")?.[1] ?? DEFAULT_WINDOW);
}

async function listLoaded(server: Server, signal: Signal): Promise<Entry[]> {
  return listOf((await query<{ models?: Entry[] }>(server, "/api/ps", { signal }))?.models);
}

function show(server: Server, model: string, signal: Signal): Promise<Entry | undefined> {
  return query<Entry>(server, "/api/show", { signal, body: { model } });
}
