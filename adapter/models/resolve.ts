import { CAUTIOUS_WINDOW, isCloudModel, isLocalModel, serverOf } from "../base/address.ts";
import { FrontierError, Refusal } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import type { Host, HostModel } from "../base/host.ts";
import { isLocalHostModel } from "../config/host-model.ts";
import type { Config } from "../config/load.ts";
import { inspectModel } from "./catalogue.ts";
import { locateServer } from "./locate.ts";
import type { Catalogue, ListedModel, Server } from "./server.ts";

/** Where a job runs. */
export interface Backend extends Server {
  model: ListedModel;
  /** The names of the server's other models, none of which may answer in its place. */
  otherModels: string[];
  local: boolean;
  concurrency: number;
  /** The name of the server's queue. */
  queue: string;
}

/** What the chosen model can take. */
export interface Capacity {
  contextWindow: number;
  windowFrom: "server" | "config" | "assumed";
  supportsTools: boolean;
  sampling?: ListedModel["sampling"];
}

/** Finds the server and chooses the model. It loads no model, and costs nothing. */
export async function resolveBackend(
  config: Config,
  host: Pick<Host, "model" | "signal">,
  asked?: string,
): Promise<Backend> {
  const configured = config.baseUrl || config.flavor;
  const session =
    !configured && host.model && isLocalHostModel(host.model, config) ? host.model : undefined;
  const named = asked ?? config.defaultModel;
  const { server, catalogue } = await locateServer(
    config,
    session,
    named ?? session?.id,
    host.signal,
  );
  // The session's model is known to work under its name, listed or not.
  const own = session && (named ?? session.id) === session.id ? session : undefined;
  const model = own ? chooseOwn(server, catalogue, own) : chooseModel(server, catalogue, named);
  const cloud = model.cloud || isCloudModel(model.id);
  if (cloud && config.untrustedModel && !asked) {
    throw new Refusal(
      "untrusted_config",
      `"defaultModel" names the cloud model ${model.id}, which needs the user's trust. The user can name it with --model.`,
    );
  }
  return {
    ...server,
    model,
    otherModels: (catalogue.models ?? []).map(({ id }) => id).filter((id) => id !== model.id),
    local: !cloud && (config.local ?? isLocalModel(server.baseUrl, model.id)),
    concurrency: config.concurrency ?? (catalogue.concurrency || 1),
    queue: `backend-${sha256(serverOf(server.baseUrl)).slice(0, 12)}`,
  };
}

/** Learns the window really in force. This may load the model, so a job calls it when its turn has come. */
export async function measureCapacity(
  backend: Backend,
  config: Config,
  signal: AbortSignal | undefined,
): Promise<Capacity> {
  const { contextWindow: reported, supportsTools = true } = await inspectModel(
    backend,
    backend.model,
    signal,
  );
  const configured = config.contextWindow;
  // No setting can make a server take more than it does.
  if (reported && reported <= (configured ?? reported))
    return { contextWindow: reported, windowFrom: "server", supportsTools };
  // A model that LM Studio loads on demand gets 4,096 tokens unless its own settings say more.
  const assumed = backend.kind === "lm-studio" ? 4096 : CAUTIOUS_WINDOW;
  return {
    contextWindow: configured ?? assumed,
    windowFrom: configured ? "config" : "assumed",
    supportsTools,
  };
}

/** The setting that gives a backend a larger window. */
export function howToWiden({ kind }: Backend, { windowFrom }: Capacity): string {
  if (windowFrom !== "server") return 'set "contextWindow" in the config to the real window';
  return {
    ollama: "restart Ollama with OLLAMA_CONTEXT_LENGTH=32768, or run `frontier setup`",
    "llama.cpp": "restart llama-server with a larger -c, which its slots share",
    vllm: "restart vLLM with a larger --max-model-len",
    omlx: "raise max_context_window in oMLX's settings",
    "lm-studio": "load the model in LM Studio with a larger context length",
    openai: "use a model with a larger window",
  }[kind];
}

function chooseOwn(
  { kind }: Server,
  catalogue: Catalogue,
  { id, contextWindow }: HostModel,
): ListedModel {
  const [sole, second] = catalogue.models ?? [];
  // llama.cpp with one model serves it under any name.
  const listed = findModel(catalogue, id) ??
    (catalogue.concurrency && !second ? sole : undefined) ?? { id };
  return {
    ...listed,
    contextWindow: listed.contextWindow ?? (kind === "lm-studio" ? undefined : contextWindow),
  };
}

function chooseModel(
  { baseUrl, kind }: Server,
  catalogue: Catalogue,
  named: string | undefined,
): ListedModel {
  const { models, preferred } = catalogue;
  if (named && !models) return { id: named };
  const unasked = (models ?? []).filter(({ id, cloud }) => !cloud && !isCloudModel(id));
  const sole = (list: ListedModel[]) => (list.length === 1 ? list[0] : undefined);
  const chosen = named
    ? findModel(catalogue, named)
    : (sole(unasked.filter(({ loaded }) => loaded)) ??
      findModel(catalogue, preferred) ??
      sole(unasked));
  if (chosen) return chosen;
  const next = 'Name one with --model, or as "defaultModel" in the config';
  if (!models)
    throw new FrontierError(
      "no_model",
      `${baseUrl} gives no list of models. Check "baseUrl". ${next}.`,
    );
  if (models.length === 0) {
    throw new FrontierError(
      "no_model",
      `${baseUrl} has no chat model. ${kind === "ollama" ? "Get one with `ollama pull`" : "Load one"}, then retry.`,
    );
  }
  const names = models.map(({ id }, at) => (at < 30 ? id : "…")).slice(0, 31);
  throw new FrontierError(
    "no_model",
    `${named ? `${baseUrl} has no chat model "${named}"` : `No model is chosen at ${baseUrl}`}. ${next}: ${names.join(", ")}.`,
  );
}

function findModel({ models = [] }: Catalogue, name: string | undefined): ListedModel | undefined {
  return name
    ? models.find(({ id, aliases = [] }) => id === name || aliases.includes(name))
    : undefined;
}
