import { listOf, toCount } from "../base/json.ts";
import { listOllama, measureOllamaWindow } from "./ollama.ts";
import { describeOmlx } from "./omlx.ts";
import { type Catalogue, type ListedModel, LOAD_MS, query, type Server } from "./server.ts";

interface OpenAiModel {
  id?: string;
  aliases?: string[];
  max_model_len?: number | null;
  context_length?: number;
  max_input_tokens?: number;
  meta?: { n_ctx?: number } | null;
  status?: { value?: string };
}

interface LlamaProps {
  role?: string;
  total_slots?: number;
  default_generation_settings?: { n_ctx?: number };
  chat_template_caps?: { supports_tools?: boolean };
}

interface LmStudioModel {
  key?: string;
  type?: string;
  loaded_instances?: { id?: string; config?: { context_length?: number } }[];
}

type Signal = AbortSignal | undefined;

/** Lists a server's chat models, loading none. `wanted` spares the questions that only choosing a model needs. */
export async function readCatalogue(
  server: Server,
  wanted: string | undefined,
  signal: Signal,
): Promise<Catalogue> {
  const native = server.kind === "ollama" ? await listOllama(server, wanted, signal) : {};
  if (native.models) return native;
  const models = await listOpenAi(server, signal);
  if (!models) return {};
  if (server.kind === "omlx") return describeOmlx(server, models, signal);
  if (server.kind === "lm-studio") return describeLmStudio(server, models, signal);
  if (server.kind !== "llama.cpp") return { models };
  // Its model list is open to all, so this is also what tests the key.
  const props = await query<LlamaProps>(server, "/props", { signal });
  if (!props || props.role === "router") return { models };
  return {
    models: models.map((model) => withProps(model, props)),
    concurrency: toCount(props.total_slots),
  };
}

/** Learns what only a loaded model tells: the window in force, and whether tools work. It may load the model. */
export async function inspectModel(
  server: Server,
  model: ListedModel,
  signal: Signal,
): Promise<ListedModel> {
  if (server.kind === "ollama")
    return { ...model, contextWindow: await measureOllamaWindow(server, model, signal) };
  if (server.kind !== "llama.cpp" || model.supportsTools !== undefined) return model;
  const route = `/props?model=${encodeURIComponent(model.id)}`;
  return withProps(
    model,
    (await query<LlamaProps>(server, route, { signal, waitMs: LOAD_MS })) ?? {},
  );
}

async function listOpenAi(server: Server, signal: Signal): Promise<ListedModel[] | undefined> {
  const list = await query<{ data?: OpenAiModel[] | null }>(server, "/v1/models", { signal });
  if (list?.data === undefined) return undefined;
  // oMLX lists its document converter with a null window.
  const entries = listOf(list.data).filter(
    ({ max_model_len }) => server.kind !== "omlx" || max_model_len !== null,
  );
  return entries.map((entry) => ({
    id: `${entry.id}`,
    aliases: Array.isArray(entry.aliases) ? entry.aliases : [],
    loaded: entry.status?.value === "loaded",
    contextWindow:
      toCount(
        entry.max_model_len ?? entry.meta?.n_ctx ?? entry.context_length ?? entry.max_input_tokens,
      ) || undefined,
  }));
}

function withProps(model: ListedModel, props: LlamaProps): ListedModel {
  const contextWindow = toCount(props.default_generation_settings?.n_ctx) || model.contextWindow;
  return { ...model, contextWindow, supportsTools: props.chat_template_caps?.supports_tools };
}

async function describeLmStudio(
  server: Server,
  listed: ListedModel[],
  signal: Signal,
): Promise<Catalogue> {
  const details = listOf(
    (await query<{ models?: LmStudioModel[] }>(server, "/api/v1/models", { signal }))?.models,
  );
  const instances = details.flatMap(({ loaded_instances }) => listOf(loaded_instances));
  const models = listed.flatMap((model) => {
    const detail = details.find(({ key }) => key === model.id);
    // An instance may be loaded under a name of its own.
    const instance =
      instances.find(({ id }) => id === model.id) ?? listOf(detail?.loaded_instances)[0];
    const contextWindow = toCount(instance?.config?.context_length);
    return detail?.type?.startsWith("embedding")
      ? []
      : { ...model, loaded: instance !== undefined, contextWindow };
  });
  return { models };
}
