import { isDeepStrictEqual } from "node:util";
import type { ConfigFile } from "../../schemas/config.ts";
import { CAUTIOUS_WINDOW, isCloudModel, isLoopback, serverOf } from "../base/address.ts";

/**
 * The settings of a workspace's file that need trust, as `[key, value]`. Without it, the file may repeat the user's
 * value, tighten a limit, or name a keyless loopback backend. A setting that has no rule here needs trust.
 */
export function keysNeedingTrust(own: ConfigFile, user: ConfigFile): [string, unknown][] {
  const current = new Map(flatten({ concurrency: 1, ...user }));
  const namesLoopback = own.baseUrl
    ? isLoopback(own.baseUrl)
    : !user.baseUrl && own.flavor !== undefined;
  // At the user's own address their key still applies, and with it perhaps paid models.
  const keyed =
    !movesBackend(own, user) && (user.apiKey || (user.baseUrl && process.env.FRONTIER_API_KEY));
  const namesKeylessBackend = namesLoopback && !keyed && !namesPaidServer(own, user);
  return flatten(own).filter(([key, value]) => {
    const before = current.get(key);
    if (key === "$schema" || key === "worker.format") return false;
    // The user's own key, asked for at another address, is not the same setting.
    if (key === "apiKey") return true;
    if (isDeepStrictEqual(value, before)) return false;
    if (key === "baseUrl" || key === "flavor") return !namesLoopback;
    if (key === "defaultModel") return !namesKeylessBackend || isCloudModel(`${value}`);
    if (key === "contextWindow" && before === undefined)
      return !namesKeylessBackend && Number(value) > CAUTIOUS_WINDOW;
    if (key === "local" || key === "worker.advise") return value === true;
    return !(typeof value === "number" && typeof before === "number" && value < before);
  });
}

/** Whether a workspace's file points jobs at another address than the user's own settings do. */
export function movesBackend(own: ConfigFile, user: ConfigFile): boolean {
  if (own.baseUrl) return own.baseUrl !== user.baseUrl;
  return !user.baseUrl && own.flavor !== undefined && own.flavor !== user.flavor;
}

/** Whether a workspace's file names, under any spelling, the server that the user has marked as not local. */
export function namesPaidServer({ baseUrl }: ConfigFile, user: ConfigFile): boolean {
  return (
    user.local === false &&
    (!baseUrl || !user.baseUrl || serverOf(baseUrl) === serverOf(user.baseUrl))
  );
}

function flatten({ advisor, worker, ...rest }: ConfigFile): [string, unknown][] {
  const inside = (group: string, settings: object = {}): [string, unknown][] =>
    Object.entries(settings).map(([key, value]) => [`${group}.${key}`, value]);
  return [...Object.entries(rest), ...inside("advisor", advisor), ...inside("worker", worker)];
}
