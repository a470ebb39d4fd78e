import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { toConnectable } from "../base/address.ts";
import { decodeText } from "../base/decode.ts";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";
import { listOf, parseObject } from "../base/json.ts";
import { type ApiKey, toKey } from "../config/api-key.ts";
import { type Catalogue, type ListedModel, query, type Server } from "./server.ts";

interface Settings {
  server?: { host?: string | string[]; bind_address?: string | string[]; port?: number };
  auth?: { api_key?: string };
}

interface Status {
  loaded_models?: string[];
  default_model?: string;
}

interface Detail {
  id?: string;
  model_alias?: string | null;
  model_type?: string;
}

/** Where oMLX's own settings say that it listens, and the key that goes with that address. */
export function readOmlxSettings(): { baseUrl: string; key: ApiKey | undefined } {
  const read = (path: string) => unlessMissing(() => decodeText(readFileSync(path)).trim());
  const { OMLX_BASE_PATH, OMLX_HOST, OMLX_PORT } = process.env;
  const folder =
    OMLX_BASE_PATH ||
    read(join(homedir(), "Library/Application Support/oMLX/base-path")) ||
    join(homedir(), ".omlx");
  const path = join(folder, "settings.json");
  const { server, auth } = parseObject<Settings>(read(path) ?? "") ?? {};
  // It may listen on several addresses, given as a list or with commas. The first will do.
  const hosts = OMLX_HOST || server?.host || server?.bind_address || "";
  const [host = ""] = `${hosts}`.split(",");
  const port = OMLX_PORT || server?.port || 8000;
  const baseUrl = `http://${toConnectable(host.trim())}:${port}/v1`;
  if (URL.canParse(baseUrl)) return { baseUrl, key: toKey(auth?.api_key, path) };
  throw new FrontierError(
    "bad_config",
    `oMLX's address, ${baseUrl}, is not valid. Check OMLX_HOST, OMLX_PORT and ${path}.`,
  );
}

/** Adds oMLX's status to its model list. The list gives aliases, and the status real ids. */
export async function describeOmlx(
  server: Server,
  listed: ListedModel[],
  signal: AbortSignal | undefined,
): Promise<Catalogue> {
  const status = await query<Status>(server, "/api/status", { signal });
  const reply = await query<{ models?: Detail[] }>(server, "/v1/models/status", { signal });
  const details = listOf(reply?.models);
  const models = listed.flatMap((model) => {
    const detail = details.find(({ id, model_alias }) => [id, model_alias].includes(model.id));
    const { id: realId = model.id, model_type: type = "llm" } = detail ?? {};
    if (type !== "llm" && type !== "vlm") return [];
    const loaded = status?.loaded_models?.includes(realId) ?? false;
    return { ...model, aliases: [realId], loaded };
  });
  const defaultName = status?.default_model ?? "";
  const defaultModel = models.find(({ id, aliases }) => [id, ...aliases].includes(defaultName));
  const preferred = defaultModel ?? models.find((model) => model.loaded);
  return { models, preferred: preferred?.id };
}
