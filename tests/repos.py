"""Real git repositories for tests."""

import subprocess


def git(root, *arguments):
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(root, files, message="Change"):
    write(root, files)
    git(root, "add", "--all", "--", *files)
    git(root, "commit", "-m", message)
    return git(root, "rev-parse", "HEAD")


def make_repo(root, files):
    root.mkdir(parents=True)
    git(root, "init", "-b", "main")
    git(root, "config", "user.name", "Test")
    git(root, "config", "user.email", "test@example.invalid")
    commit(root, files, "Start")
    return root
