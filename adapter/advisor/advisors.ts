import { isLoopback, toApiRoot } from "../base/address.ts";
import { FrontierError, toProblem } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { type ApiKey, keyFromEnvironment, toKey } from "../config/api-key.ts";

/** A frontier model that there is a key for. */
export interface Advisor {
  provider: "anthropic" | "openai";
  model: string;
  baseUrl: string;
  key: ApiKey;
}

/** The advisors to try, in order, and why the others are left out. */
export interface Advisors {
  ready: Advisor[];
  skipped: string[];
}

const PROVIDER_ORIGINS = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com",
};

/**
 * Finds a key and an address for each of `advisor.models`. It looks in the environment first, and
 * then among the host's logins.
 */
export async function findAdvisors(
  models: string[],
  host: Pick<Host, "findLogin">,
): Promise<Advisors> {
  const ready: Advisor[] = [];
  const skipped = new Set<string>();
  for (const name of models) {
    const provider = name.startsWith("anthropic/") ? "anthropic" : "openai";
    const model = name.slice(provider.length + 1);
    const access = await findAccess(provider, host).catch(toProblem);
    if ("key" in access) ready.push({ provider, model, ...access });
    else skipped.add(`${provider}: ${access.message}`);
  }
  return { ready, skipped: [...skipped] };
}

async function findAccess(provider: Advisor["provider"], host: Pick<Host, "findLogin">) {
  const prefix = provider.toUpperCase();
  const environmentKey = keyFromEnvironment(`${prefix}_API_KEY`);
  const login = environmentKey ? undefined : await host.findLogin?.(provider);
  const key = environmentKey ?? toKey(login?.apiKey, "the host's login");
  const noKey = (why: string) => new FrontierError("no_key", `${why}. Set ${prefix}_API_KEY.`);
  if (!key) throw noKey("No key");
  if (key.value.includes("sk-ant-oat"))
    throw noKey(
      `The key in ${key.source} is a subscription token, which Anthropic bars from other tools`,
    );
  // A login that the host keeps for a gateway goes to that gateway alone.
  const gateway = gatewayOf(provider, login?.baseUrl);
  const address =
    gateway || process.env[`${prefix}_BASE_URL`]?.trim() || PROVIDER_ORIGINS[provider];
  const isHttp = /^https?:\/\//.test(address) && URL.canParse(address);
  if (!isHttp) {
    throw new FrontierError(
      "bad_config",
      `${prefix}_BASE_URL is not an http or https address. Fix or unset it.`,
    );
  }
  // Any other login goes only to its provider, or to this machine.
  if (login && !gateway && !isProviderOrLoopback(provider, address))
    throw noKey(`The host's login is not for the address in ${prefix}_BASE_URL`);
  const baseUrl = provider === "openai" ? toApiRoot(address) : address.replace(/(\/v1)?\/*$/, "");
  return { key, baseUrl };
}

/** The address of a login, unless it is the provider's own. */
function gatewayOf(
  provider: Advisor["provider"],
  loginUrl: string | undefined,
): string | undefined {
  const root = loginUrl?.replace(/\/(v1\/?)?$/, "");
  return root === PROVIDER_ORIGINS[provider] ? undefined : loginUrl;
}

function isProviderOrLoopback(provider: Advisor["provider"], address: string): boolean {
  return isLoopback(address) || new URL(address).origin === PROVIDER_ORIGINS[provider];
}
