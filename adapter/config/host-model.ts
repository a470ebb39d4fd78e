import { isCloudModel, isLocalModel, serverOf } from "../base/address.ts";
import type { HostModel } from "../base/host.ts";
import type { Config } from "./load.ts";

/** Whether the host's model is local. The user's `local` speaks for their server; a workspace's could lift `maxShare`. */
export function isLocalHostModel(
  { baseUrl, id }: HostModel,
  { userBackend: own }: Partial<Config>,
): boolean {
  const onBackend =
    own?.baseUrl && URL.canParse(baseUrl) && serverOf(own.baseUrl) === serverOf(baseUrl);
  return !isCloudModel(id) && ((onBackend ? own.local : undefined) ?? isLocalModel(baseUrl, id));
}
