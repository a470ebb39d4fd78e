/**
 * Folders and files under the home folder that hold credentials. No worker, command or attachment
 * reaches them.
 */
export const CREDENTIAL_PATHS = [
  ".ssh",
  ".aws",
  ".azure",
  ".gnupg",
  ".kube",
  ".docker",
  ".password-store",
  ".config/gcloud",
  ".config/gh",
  ".local/share/keyrings",
  "Library/Keychains",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".git-credentials",
  ".cargo/credentials.toml",
  ".claude.json",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".pi/agent/auth.json",
  ".omlx/settings.json",
];

const SECRET_NAME =
  /^(\.env(\..+)?|.+\.env|\.envrc|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.htpasswd|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.+\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate)|(credentials|secrets?)\.(json|ya?ml|toml))$/i;
const TEMPLATE_NAME = /(^|\.)(example|sample|template|dist)(\.|$)/i;
const SECRET_FOLDER = /(^|[\\/])\.(ssh|aws|gnupg)([\\/]|$)/i;

/**
 * Whether a file's path alone marks it as secret: `.env`, private keys and the like, but not
 * `.env.example`.
 */
export function isSecretFile(path: string): boolean {
  const name = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
  return SECRET_FOLDER.test(path) || (SECRET_NAME.test(name) && !TEMPLATE_NAME.test(name));
}
