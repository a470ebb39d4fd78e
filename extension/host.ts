import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { Host } from "../adapter/index.ts";
import type { Session } from "./session.ts";

type Model = NonNullable<ExtensionContext["model"]>;

/** What pi reports for a model whose window nobody set. */
const PLACEHOLDER_WINDOW = 128_000;
const WRITING_TOOLS = ["bash", "powershell", "edit", "write"];
/** An unanswered question must not hold up local work. */
const ANSWER_MS = 60_000;

/** What pi knows of the session, for one call. */
export function toHost(session: Session, ctx: ExtensionContext, signal?: AbortSignal): Host {
  const { cwd, model, modelRegistry, ui } = ctx;
  const findKey = async (owner: Model) => {
    // A subscription's login is for pi alone.
    if (modelRegistry.isUsingOAuth(owner)) return undefined;
    const auth = await modelRegistry.getApiKeyAndHeaders(owner);
    return auth?.ok ? auth.apiKey : undefined;
  };
  const confirm = async (reason: string) => {
    if (session.declined) return false;
    const question = `Allow this one consult?\n${reason}`;
    // No comes first: the question may appear just as the user presses Enter for something else.
    const answer = await ui.select(question, ["No", "Yes"], { signal, timeout: ANSWER_MS });
    session.declined = answer !== "Yes";
    return !session.declined;
  };
  return {
    cwd,
    signal,
    session: ctx.sessionManager.getSessionId(),
    readOnly: !session.pi.getActiveTools().some((name) => WRITING_TOOLS.includes(name)),
    model: model && {
      id: model.id,
      baseUrl: model.baseUrl,
      contextWindow: model.contextWindow === PLACEHOLDER_WINDOW ? undefined : model.contextWindow,
      findKey: () => findKey(model),
    },
    async findLogin(provider) {
      // The user's own models come last, and theirs is the address that the key was set up for.
      const owner = modelRegistry.getAll().findLast((listed) => listed.provider === provider);
      const apiKey = owner && (await findKey(owner));
      return apiKey ? { apiKey, baseUrl: owner.baseUrl } : undefined;
    },
    confirm: isInteractive(ctx) ? confirm : undefined,
  };
}

/**
 * Whether a person is at the terminal. `hasUI` holds over RPC too, where a question may never be
 * answered.
 */
export function isInteractive(ctx: ExtensionContext): boolean {
  return "mode" in ctx ? ctx.mode === "tui" : ctx.hasUI && process.stdout.isTTY === true;
}
