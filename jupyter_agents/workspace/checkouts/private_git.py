"""The `git` that an instance's commands find first.

A worktree shares the user's stash, branches, remotes and settings. This sends commands aimed at
it to a private repository with the same history. It prevents accidents; the sandbox stops intent.
"""

import os
import shlex
import shutil
from pathlib import Path

from .. import disk

_SCRIPT = r"""
aim() {
    while [ $# -gt 0 ]; do
        case $1 in
            -C) cd "${2:-.}" && shift 2 || return ;;
            -c) shift 2 || return ;;
            --git-dir* | init | clone) return ;;
            -*) shift ;;
            *) break ;;
        esac
    done
    "$git" rev-parse --absolute-git-dir
}
create() (
    cd "$files" && new=$(mktemp -d "$1.XXXXXX") || exit
    format=$("$git" rev-parse --show-object-format)
    "$git" init -q --bare --template= --object-format="$format" "$new"
    printf '%s\n' "$common/objects" > "$new/objects/info/alternates"
    "$git" for-each-ref --format='create %(refname) %(objectname)' refs/heads refs/tags |
        "$git" --git-dir="$new" update-ref --stdin
    "$git" --git-dir="$new" symbolic-ref HEAD "$("$git" symbolic-ref HEAD)"
    "$git" config -f "$new/config" core.bare false
    "$git" config --get-regexp '^(core\.(autocrlf|eol|filemode)|filter\.|user\.)' |
        while read -r key value; do "$git" config -f "$new/config" "$key" "$value"; done
    "$git" config -f "$new/global" include.path "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}"
    mkdir "$new/info"
    cp -p "$own/index" "$common/shallow" "$new"
    cp "$common/info/exclude" "$common/info/attributes" "$new/info"
    ln -sn "$new" "$1"
)
if [ "$(aim "$@" 2>/dev/null)" = "$own" ]; then
    private=$tmp/git-$("$git" --git-dir="$own" rev-parse HEAD)
    [ -d "$private" ] || { mkdir -p "$tmp"; create "$private"; } >/dev/null 2>&1
    export GIT_DIR="$private" GIT_WORK_TREE="$files" GIT_CONFIG_GLOBAL="$private/global"
fi
exec "$git" "$@"
"""


def install(scratch: Path, files: Path, own: Path, common: Path) -> None:
    places = {"git": shutil.which("git"), "files": files, "own": own, "common": common}
    places["tmp"] = scratch / "tmp"
    settings = "".join(f"{name}={shlex.quote(str(place))}\n" for name, place in places.items())
    script = os.fsencode(f"#!/bin/sh\n{settings}{_SCRIPT}")
    disk.write(scratch, "bin/git", disk.File(disk.EXECUTABLE, script))
