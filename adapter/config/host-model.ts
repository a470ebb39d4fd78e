import { isCloudModel, isLocalModel, serverOf } from "../base/address.ts";
import type { HostModel } from "../base/host.ts";
import type { Config } from "./load.ts";

/**
 * Whether the host's model is local. Only the user's own `local` setting counts, and only for the
 * server that it describes, since a workspace could otherwise use it to lift `maxShare`.
 */
export function isLocalHostModel(
  { baseUrl, id }: HostModel,
  { userBackend }: Partial<Config>,
): boolean {
  if (isCloudModel(id)) return false;
  const userUrl = userBackend?.baseUrl;
  const isOnUserBackend =
    userUrl && URL.canParse(baseUrl) && serverOf(userUrl) === serverOf(baseUrl);
  const configured = isOnUserBackend ? userBackend.local : undefined;
  return configured ?? isLocalModel(baseUrl, id);
}
