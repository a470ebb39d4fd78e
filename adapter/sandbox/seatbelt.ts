import type { Policy } from "./policy.ts";

// There is no network rule: macOS has no private loopback, so any port that a command could reach
// might be the host's.
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64"
    "kern.version" "sysctl.proc_translated" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/System/Cryptexes")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd")
  (literal "/dev/stdout") (literal "/dev/stderr") (literal "/dev/dtracehelper"))`;

const FORMS = {
  read: (path: string) =>
    `(allow file-read* (subpath ${path}))\n(deny file-write* (subpath ${path}))`,
  write: (path: string) =>
    `(allow file-read* file-write* (subpath ${path}))\n` +
    `(allow network-bind network-outbound (subpath ${path}))`,
  deny: (path: string) =>
    `(deny file-read* file-write* (subpath ${path}))\n(allow file-read-metadata (subpath ${path}))`,
};

/**
 * The options that make macOS's `sandbox-exec` enforce a policy. The last matching rule wins; paths
 * go as parameters.
 */
export function seatbeltOptions({ rules }: Pick<Policy, "rules">): string[] {
  const forms = [...rules.values()].map((access, index) => FORMS[access](`(param "P${index}")`));
  const sockets = "(allow system-socket (socket-domain AF_UNIX))";
  const parameters = [...rules.keys()].flatMap((path, index) => ["-D", `P${index}=${path}`]);
  return ["-p", [BASE, sockets, ...forms].join("\n"), ...parameters, "--"];
}
