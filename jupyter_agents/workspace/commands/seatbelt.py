"""The sandbox on macOS. It has never been run on a Mac."""

from .view import View

_PROFILE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|fd/[0-9]+|ttys[0-9]+)$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""
# Of the rules that match a path the last one holds. Metadata stays readable, for the way down.
_RULES = {
    "hidden": "(deny file-read-data file-read-xattr file-write* network* {0})\n",
    "read": "(allow file-read-data file-read-xattr {0})\n(deny file-write* network* {0})\n",
    "write": "(allow file-read-data file-read-xattr file-write* network* {0})\n",
}
BASE = ("-p", _PROFILE)


def arguments(view: View, *, network: bool) -> list[str]:
    profile = _PROFILE + "(allow system-socket (socket-domain AF_UNIX))\n"
    parameters = []
    for index, (path, access) in enumerate(view.changes()):
        profile += _RULES[access].format(f'(subpath (param "P{index}"))')
        parameters += ["-D", f"P{index}={path}"]  # as parameters, paths need no escaping
    return [*parameters, "-p", profile + (_NETWORK if network else ""), "--"]
