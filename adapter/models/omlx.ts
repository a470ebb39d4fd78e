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
  const [host = ""] = `${OMLX_HOST || server?.host || server?.bind_address || ""}`.split(",");
  const baseUrl = `http://${toConnectable(host.trim())}:${OMLX_PORT || server?.port || 8000}/v1`;
  if (URL.canParse(baseUrl)) return { baseUrl, key: toKey(auth?.api_key, path) };
  throw new FrontierError(
    "bad_config",
    `oMLX's address, ${baseUrl}, is not valid. Check OMLX_HOST, OMLX_PORT and ${path}.`,
  );
}

/** Adds oMLX's status to its model list. The list gives aliases, while the status gives real ids. */
export async function describeOmlx(
  server: Server,
  listed: ListedModel[],
  signal: AbortSignal | undefined,
): Promise<Catalogue> {
  type Detail = { id?: string; model_alias?: string | null; model_type?: string };
  const status = await query<{ loaded_models?: string[]; default_model?: string }>(
    server,
    "/api/status",
    { signal },
  );
  const details = listOf(
    (await query<{ models?: Detail[] }>(server, "/v1/models/status", { signal }))?.models,
  );
  const models = listed.flatMap((model) => {
    const { id = model.id, model_type = "llm" } =
      details.find((detail) => [detail.model_alias, detail.id].includes(model.id)) ?? {};
    return /^(llm|vlm)$/.test(model_type)
      ? { ...model, aliases: [id], loaded: status?.loaded_models?.includes(id) ?? false }
      : [];
  });
  const loaded = models.filter((model) => model.loaded);
  const preferred =
    models.find(({ id, aliases }) => [id, ...aliases].includes(status?.default_model ?? "")) ??
    loaded[0];
  return { models, preferred: preferred?.id };
}
