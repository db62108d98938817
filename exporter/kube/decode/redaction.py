"""Removes the secrets that other programs quote in their messages.

Anyone who may create a pod can write a message, so every pattern takes linear time: a repetition is
bounded, starts only where a word does, or ends in a match whatever follows.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

REDACTED = "REDACTED"
LONGEST_SUSPECT = 4096
"""A longer message that may hold a secret is cut here, which bounds what redacting it costs."""

# Go quotes a message within a message, so a quotation ends at a mark with as many backslashes as its first.
_OPENING = r"""(?<!\\)(?P<mark>\\{0,7}["'])"""
_TO_CLOSING = r"(?P<secret>(?s:.*?))(?:(?<!\\)(?P=mark)(?![\w\"'])|\Z)"
_ANY_MARK = r"""(?:\\{0,7}["'])?"""
_NO_MARK = r"""(?!\\{0,7}["'])"""
_TO_SPACE = r"(?P<word>\S++)"
_PUNCTUATION = ",;:.)]}\"'\\"

_NAME = r"[\w.-]{1,200}+"
_VARIABLE = r"(?<![\w/])[A-Z_][A-Z0-9_]{2,200}+"
_PASSWORD = r"(?i:pass(?:word|wd|phrase)\d?|(?<![a-z])(?:pass|pwd|pw))"
_KINDS_OF_KEY = ("api", "access", "account", "secret", "private", "client", "encryption")
_CREDENTIAL = (
    rf"(?:{_PASSWORD}|(?i:secret(?:_id)?|token|credentials?|authorization|cookie|signature"
    r"|(?<![a-z])(?:auth|sig|sas)"
    rf"|(?:{'|'.join(_KINDS_OF_KEY)})[_-]?key(?:[_-]?(?:id|data))?))"
)
# Such as a policy's automountServiceAccountToken=false, a taint, and a quota's example.com/token=1.
_HARMLESS = (
    r"(?!(?:true|false|nil|null|<masked>)(?![^\s,;.)}\]])|[\w.-]{0,63}:(?:Prefer)?No(?:Schedule|Execute))"
)
_NOT_A_QUOTA = r"(?!(?<=/)[\w.-]{1,63}=\d{1,19}[a-zA-Z]{0,2}(?![^\s,]))"
# Go wraps errors with colons, as in `failed to fetch token: connection refused`.
_NEXT_ERROR = (
    r"(?:[A-Z]?[a-z']{1,20}|[A-Z]{2,6}|\d{3})[,.]?(?:\s|\Z)|[\w.]{1,40}:(?:\s|//)|\S{1,320} not found"
)

_SAFE_MOUNT_OPTIONS = re.compile(
    r"(?:\w*vers|\w*port|\w*proto|sec|[ug]id|\w+_mode|[rw]size|timeo|retrans|nconnect|act?imeo|context)"
)
# A JSON Web Token, and those of AWS, Google, GitHub, GitLab, Docker Hub, Vault, Slack and Stripe.
_TOKEN_PREFIXES = (
    *("eyJ", "AKIA", "AIza", "ya29.", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "dckr_pat_"),
    *("hvs.", "xoxb-", "xoxp-", "sk_live_"),
)
_TOKEN = rf"(?<![\w-])(?:{'|'.join(map(re.escape, _TOKEN_PREFIXES))})[\w.-]{{16,}}"


def _value(match: re.Match[str]) -> str:
    """Replaces the group `secret`, or the group `word` short of the punctuation that follows it."""
    group = "secret" if "secret" in match.re.groupindex else "word"
    secret = match[group] if group == "secret" else match[group].rstrip(_PUNCTUATION)
    start = match.start(group) - match.start()
    return match[0][:start] + REDACTED + match[0][start + len(secret) :] if secret else match[0]


def _mount_options(match: re.Match[str]) -> str:
    """Keeps the options' names. A password may hold commas and spaces, so all that follows one goes."""
    kept = []
    for option in match["options"].split(","):
        name, equals, _ = option.partition("=")
        is_safe = not equals or _SAFE_MOUNT_OPTIONS.fullmatch(name[:40])
        kept.append(option if is_safe else f"{name}={REDACTED}")
        if equals and re.search(rf"(?:{_CREDENTIAL}|key)$", name[-40:]):
            break
    return match["lead"] + ",".join(kept)


def _if_random(match: re.Match[str]) -> str:
    """Kubernetes' names and digests are in lower case, and a path or an identifier has few capitals."""
    capitals, small = sum(map(str.isupper, match[0])), sum(map(str.islower, match[0]))
    return REDACTED if min(capitals, small) * 5 >= len(match[0]) else match[0]


@dataclass
class _Rule:
    signs: tuple[str, ...]
    """The rule is tried only on text that has one of these, in any case. Most messages have none."""
    source: str
    replacement: str | Callable[[re.Match[str]], str] = _value

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled on first use, so that a command does not pay for all of them at its start."""
        return re.compile(self.source)


_CREDENTIAL_SIGNS = (
    *("pass", "pw", "secret", "token", "credential", "auth", "cookie", "signature", "sig=", "sas="),
    *(f"{kind}{joint}key" for kind in _KINDS_OF_KEY for joint in ("", "_", "-")),
)
_IN_ADDRESSES = (
    # A URL's user and password, those of an image's name, and a query, which may be signed.
    _Rule(("@",), r"""(?<=://)(?:[^/\s]*@|[^\s/:]*+:(?!\d+/)[^\s@"]{1,200}+@(?!sha\d))""", ""),
    _Rule(("@",), r"""(?<![^\s"'])[^\s/@"':]++:[^\s/@"']*+@(?!sha\d)""", ""),
    _Rule(("?",), r"""(?<=[\w/])\?[^\s"']*[^\s"'\\]""", ""),
)
_IN_CONTAINERS = (
    # A variable as JSON and Go's %#v print it, with its value first, as YAML, by its String(), and as a map.
    _Rule(
        ("value:", 'value"', "value'", "value\\"),
        rf"\b[Nn]ame{_ANY_MARK}: ?{_ANY_MARK}{_NAME}{_ANY_MARK},?\s{{0,40}}{_ANY_MARK}"
        rf"[Vv]alue{_ANY_MARK}: ?{_OPENING}{_TO_CLOSING}",
    ),
    _Rule(('value"', "value\\"), rf"\{{{_ANY_MARK}value{_ANY_MARK}: ?{_OPENING}{_TO_CLOSING}"),
    _Rule((" value: ",), rf"- name: {_NAME}\s{{1,40}}value: (?P<secret>.*)"),
    _Rule((",value:",), rf"Name:{_NAME},Value:(?P<secret>(?s:.*?))(?:,ValueFrom:|,\}}|\Z)"),
    _Rule(("[name:",), rf"\[name:{_NAME} value:(?P<secret>(?s:.*?))(?:\](?![^\s\],])|\Z)"),
    _Rule(
        (": invalid value",),
        rf"(?:\.value|\.(?:args|command)\[\d{{1,4}}\]): Invalid value: {_OPENING}{_TO_CLOSING}",
    ),
    # A list of variables, arguments or mount options.
    _Rule(
        (":[", ": [", "=[", "options [", "args [", "command [", "hook (["),
        rf"(?:\b(?i:env|args|command|cmd|(?:mount ?)?options|mount_?flags){_ANY_MARK}(?:[:=] ?| )|hook \()"
        r"(?:\[\]string\{|\[(?!\]))(?P<secret>(?s:.*?))(?:[\]}](?![^\s,:.)}\]])|\Z)",
    ),
    # The runtime's complaints about a variable.
    _Rule(
        ("environment variable",),
        rf'environment variable value[^"\n]{{0,40}}?(?="|\\+"){_OPENING}(?:{_VARIABLE}=)?{_TO_CLOSING}',
    ),
    _Rule(("env",), rf'(?i:\b(?:set)?env)[^"=\n]{{0,60}}?{_OPENING}(?:{_NAME})?={_TO_CLOSING}'),
    _Rule(("env",), rf"\benv(?:ironment)?(?: var(?:iable)?)?:? {_NAME}=(?P<secret>.*)"),
)
_QUOTED = (
    # "NAME=value", NAME="value", and "password": "value".
    _Rule(("=",), rf"{_OPENING}(?:{_VARIABLE}|[\w.-]{{0,80}}?{_CREDENTIAL})={_TO_CLOSING}"),
    _Rule(("=",), rf"{_VARIABLE}={_OPENING}{_TO_CLOSING}"),
    _Rule(_CREDENTIAL_SIGNS, rf"{_CREDENTIAL}{_ANY_MARK} ?[:=] ?{_OPENING}{_TO_CLOSING}"),
)
_UNQUOTED = (
    # A mount's options end where its source begins.
    _Rule(
        ("-o ", "-o\n", "--options"),
        r"(?P<lead>(?<![\w-])(?:-o|--options)\s)"
        r"(?P<options>\S++(?:(?:\s(?!-o\s)\S{1,200}+){0,8}?(?=\s(?:/|\S{0,253}:/)))?)",
        _mount_options,
    ),
    _Rule(
        ("bearer", "basic", "authorization"),
        rf'(?:\b(?:[Bb]earer|Basic)|(?i:authorization): \w{{1,20}})\s(?!{_NEXT_ERROR}|\w+="){_TO_SPACE}',
    ),
    # NAME=value, password=value, --password value, a word with a digit after "token", and password: value.
    _Rule(("=",), rf"""{_VARIABLE}={_NO_MARK}{_HARMLESS}{_TO_SPACE}"""),
    _Rule(
        ("=",),
        rf"(?<![\w.-]){_NOT_A_QUOTA}[\w.-]*?(?:{_CREDENTIAL}|(?<!topology)[Kk]ey)"
        rf"""(?:=| = ){_NO_MARK}{_HARMLESS}{_TO_SPACE}""",
    ),
    _Rule(("--",), rf"(?<![\w-])--[\w-]{{0,40}}?{_CREDENTIAL}\s(?!-){_TO_SPACE}"),
    _Rule(
        ("pass", "token"),
        rf"(?<!\S)(?:[Pp]assword|[Tt]oken)(?: is)? {_ANY_MARK}(?=[^\s\d]{{0,99}}\d)(?P<word>\S{{6,}}+)",
    ),
    _Rule(("pass", "pw"), rf"{_PASSWORD}: (?P<word>[A-Za-z]++)(?=[,;}}\]]|\.?(?:\n|\Z))"),
    _Rule(
        _CREDENTIAL_SIGNS,
        rf"""{_CREDENTIAL}{_ANY_MARK}:(?: (?!{_NEXT_ERROR}))?(?![\\"'{{/\[]){_HARMLESS}{_TO_SPACE}""",
    ),
)
_RULES = (
    _Rule(("-----begin",), r"-----BEGIN(?s:.*?)(?:-----END[A-Z ]{0,40}-----|\Z)", REDACTED),
    *_IN_CONTAINERS,
    *_QUOTED,
    *_UNQUOTED,
    # These come late, or they could remove the name that marks the rest of a value as secret.
    *_IN_ADDRESSES,
    _Rule(tuple(map(str.lower, _TOKEN_PREFIXES)), _TOKEN, REDACTED),
)
_SIGNS = {sign for rule in _RULES for sign in rule.signs}
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{38,}+={0,2}")


@lru_cache(maxsize=256)  # Replicas have the same message, and then share one copy of it.
def redact(text: str) -> str:
    lowered = text.lower()
    found = {sign for sign in _SIGNS if sign in lowered}
    if found and len(text) > LONGEST_SUSPECT:
        text = f"{text[:LONGEST_SUSPECT].rsplit(' ', 1)[0]} ..."
    for rule in _RULES if found else ():
        if not found.isdisjoint(rule.signs):
            text = rule.pattern.sub(rule.replacement, text)
    return _BASE64.sub(_if_random, text)
