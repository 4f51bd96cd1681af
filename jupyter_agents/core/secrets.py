"""Which files and variables count as secret, by name."""

import re

_FILE = re.compile(
    r"""(^|/)(
        \.env(\.(?!(example|sample|template|dist)$)[^/]*)? | [^/]+\.env | \.envrc
        | [._]netrc | \.pypirc | \.pgpass | \.git-credentials | \.htpasswd | kaggle\.json
        | id_(rsa|dsa|ecdsa|ed25519) | [^/]+\.(pem|key|p12|pfx|keystore|tfvars)
        | \.?(secrets?|credentials?|token)\.(json|ya?ml|toml|ini|txt) | credentials
        | (client[-_]secret|service[-_]account)[^/]*\.json
        | \.npmrc | \.jupyter_ystore\.db(-[a-z]+)?  # JupyterLab's store of every file opened
        | \.(ssh|aws|gnupg|secrets)(/.*)?
    )$""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# What Jupyter, editors, file managers and people add to the name of a file's copy.
_COPY_MARKS = re.compile(
    r"""(?<![^/])(\.?\#|\.~)
    | (-checkpoint | -copy\d* | \ copy(\ \d+)? | \ \(\d+\))(?=[./]|$)
    | (\.~\d+~ | [~\#] | [._-](bak|backup|old|orig|save|sw[a-p]|tmp)\d*)(?=[.~/]|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_VARIABLE = re.compile(
    r"KEY|TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|(^|_)(PASS|PAT|PWD(?<=_PWD)|DSN|AUTH)($|_)"
    r"|CREDENTIAL|COOKIE|WEBHOOK|CONNECTION_STRING|^(ANTHROPIC|CLAUDE|AWS|AZURE|JUPYTERHUB|JPY)_",
    re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r"://[^/\s@]+@")


def is_secret_file(path: str) -> bool:
    """Whether a path, with forward slashes, names a usual file of credentials, or a copy of one."""
    if _FILE.search(path):
        return True
    original = _COPY_MARKS.sub("", path)
    # Vim also puts a dot before the name.
    names = (original, re.sub(r"(?<![^/])\.(?=[^/]*$)", "", original)) if original != path else ()
    return any(map(_FILE.search, names))


def is_fixture(path: str) -> bool:
    """Keys that are committed beside tests are made for them, and the tests need them."""
    return bool(re.search(r"(^|/)(tests?|testing|test_?data|fixtures)/", path))


def is_secret_variable(name: str, value: str) -> bool:
    return bool(_VARIABLE.search(name) or _LOGIN_IN_URL.search(value))


def without_login(text: str) -> str:
    return _LOGIN_IN_URL.sub("://", text)
