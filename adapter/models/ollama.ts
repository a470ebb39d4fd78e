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
/** Ollama's sampling for a model that sets none. */
const DEFAULT_SAMPLING = { temperature: 0.8, top_p: 0.9 };
/** A scheme, a host, a port and a path, each of which may be missing. */
const ADDRESS_PARTS = /^(?:(https?):\/\/)?(\[.*\]|[^:/]*|[\da-f:]+)(?::(\d+))?(\/.*)?$/i;

/** The `/v1` root that `OLLAMA_HOST` names, read as Ollama reads it. */
export function ollamaAddress(variable = process.env.OLLAMA_HOST ?? ""): string {
  const value = variable.replace(/^[\s"']+|[\s"']+$/g, "");
  if (value === "ollama.com") return "https://ollama.com/v1";
  const parts = ADDRESS_PARTS.exec(value === "::" ? "[::]" : value);
  const [, scheme, host = "", port, path = ""] = parts ?? [];
  // With a scheme and no port, the scheme's own port is meant.
  const defaultPort = scheme ? "" : ":11434";
  const origin = `${scheme ?? "http"}://${toConnectable(host)}${port ? `:${port}` : defaultPort}`;
  const address = `${origin}${path.replace(/(\/v1)?\/*$/, "")}/v1`;
  const isUnderstood = value === "" || Boolean(host || port);
  if (isUnderstood && URL.canParse(address)) return address;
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
  const running = wanted ? [] : await listLoaded(server, signal);
  const models = await Promise.all(
    listOf(tags.models).map(async (entry) => {
      const id = `${entry.name}`;
      const aliases = [id.replace(/:latest$/, "")];
      const isCandidate = !wanted || [id, ...aliases].includes(wanted);
      // Before 0.30 only /api/show tells an embedder from a chat model.
      const shown = isCandidate && !entry.capabilities ? await show(server, id, signal) : {};
      const { capabilities, remote_host } = { ...entry, ...shown };
      if (capabilities && !capabilities.includes("completion")) return [];
      return {
        id,
        aliases,
        cloud: isCloudModel(id) || Boolean(remote_host),
        loaded: running.some(({ name }) => name === id),
        supportsTools: capabilities?.includes("tools"),
      };
    }),
  );
  return { models: models.flat() };
}

/** Adds the window in force and the model's own sampling. A local model is loaded to learn them. */
export async function inspectOllamaModel(
  server: Server,
  model: ListedModel,
  signal: Signal,
): Promise<ListedModel> {
  const shown = await show(server, model.id, signal);
  // The /v1 route sets both of these to 1 when a request leaves them out, whatever the model says.
  // https://github.com/ollama/ollama/pull/17763
  const sampling = {
    temperature: readParameter(shown, "temperature") ?? DEFAULT_SAMPLING.temperature,
    top_p: readParameter(shown, "top_p") ?? DEFAULT_SAMPLING.top_p,
  };
  if (model.cloud) return { ...model, sampling, contextWindow: readTrainedWindow(shown) };
  const loadedWindow = await loadModel(server, model.id, signal);
  const contextWindow = loadedWindow || (readParameter(shown, "num_ctx") ?? DEFAULT_WINDOW);
  return { ...model, sampling, contextWindow };
}

/**
 * Loads a model, and gives its window if Ollama reports it. Being loaded already is not enough:
 * another client may have asked for a larger window, which a `/v1` request would undo.
 */
async function loadModel(server: Server, id: string, signal: Signal): Promise<number | undefined> {
  await probe(server, "/api/generate", { signal, body: { model: id }, waitMs: LOAD_MS });
  const running = await listLoaded(server, signal);
  const entry = running.find(({ name }) => name === id || name === `${id}:latest`);
  return toCount(entry?.context_length);
}

/** Reads a number from a model's `parameters`, which hold a name and a value on each line. */
function readParameter(shown: Entry | undefined, name: string): number | undefined {
  const line = new RegExp(`^${name}[ \\t]+(\\S+)`, "m").exec(shown?.parameters ?? "");
  const value = Number(line?.[1]);
  return Number.isFinite(value) ? value : undefined;
}

function readTrainedWindow(shown: Entry | undefined): number | undefined {
  const facts = Object.entries(shown?.model_info ?? {});
  const [, window] = facts.find(([key]) => key.endsWith(".context_length")) ?? [];
  return toCount(window);
}

async function listLoaded(server: Server, signal: Signal): Promise<Entry[]> {
  const reply = await query<{ models?: Entry[] }>(server, "/api/ps", { signal });
  return listOf(reply?.models);
}

function show(server: Server, model: string, signal: Signal): Promise<Entry | undefined> {
  return query<Entry>(server, "/api/show", { signal, body: { model } });
}
