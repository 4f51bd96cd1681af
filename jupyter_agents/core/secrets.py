"""Which files and variables count as secret, by name."""

import re

_FILE = re.compile(
    r"""(^|/)(
        \.env(\.(?!(example|sample|template|dist)$)[^/]*)? | [^/]+\.env | \.envrc
        | [._]netrc | \.pypirc | \.pgpass | \.git-credentials | \.htpasswd | kaggle\.json
        | id_(rsa|dsa|ecdsa|ed25519) | [^/]+\.(pem|key|p12|pfx|keystore|tfvars)
        | \.?(secrets?|credentials?|token)\.(json|ya?ml|toml|ini|txt) | credentials
        | (client[-_]secret|service[-_]account)[^/]*\.json
        | \.(ssh|aws|gnupg|secrets)(/.*)?
    )$""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_VARIABLE = re.compile(
    r"KEY|TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|(^|_)(PASS|PAT|PWD(?<=_PWD)|DSN|AUTH)($|_)"
    r"|CREDENTIAL|COOKIE|WEBHOOK|CONNECTION_STRING|^(ANTHROPIC|CLAUDE|AWS|AZURE|JUPYTERHUB|JPY)_",
    re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r"://[^/\s@]+@")


def is_secret_file(path: str) -> bool:
    """Whether a path, with forward slashes, names a file that usually holds credentials."""
    return bool(_FILE.search(path))


def is_secret_variable(name: str, value: str) -> bool:
    return bool(_VARIABLE.search(name) or _LOGIN_IN_URL.search(value))
