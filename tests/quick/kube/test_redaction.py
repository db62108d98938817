"""Secrets in other programs' words."""

import json
import random
import re
import string

import pytest

from exporter.cli.pasted import explain_pasted
from exporter.kube.decode.redaction import LONGEST_SUSPECT, redact
from lab import ROOT
from tests.situations.leaks import LEAKS, SECRET, with_secret


@pytest.mark.parametrize("wording", LEAKS, ids=range(len(LEAKS)))
def test_the_secret_goes_and_the_complaint_stays(wording):
    left = redact(with_secret(wording))

    assert SECRET not in left
    assert LEAKS[wording] in left
    assert redact(left) == left


def test_random_secrets_leave_nothing_behind_even_if_the_message_is_cut_off():
    draw = random.Random(20)
    for _ in range(3000):
        wording = draw.choice(list(LEAKS))
        plain = "Z9" + "".join(draw.choices("QWXZqwxz79", k=draw.randint(12, 40)))
        odd = ["".join(draw.choices(string.punctuation + " \n", k=draw.randint(1, 4))) for _ in range(3)]
        text = with_secret(wording, plain, json.dumps(plain.join(["", *odd]))[1:-1])
        # These are told from a port, a word or prose only by what follows them.
        may_be_cut = not any(form in wording for form in ("@", "$S==", "-o pass=$S $S"))
        end = draw.choice([len(text), text.rindex(plain) + len(plain) if may_be_cut else None])

        assert not re.search(r"[QWXZqwxz79]{5}", redact(text[:end])), text[:end]


@pytest.mark.parametrize(
    "message",
    [
        'MountVolume.SetUp failed for volume "tls" : references non-existent secret key: tls.crt',
        'MountVolume.SetUp failed for volume "token" : failed to fetch token: serviceaccounts "a" not found',
        "failed to authorize: failed to fetch oauth token: unexpected status: 401 Unauthorized",
        "failed to fetch anonymous token: x509: certificate signed by unknown authority",
        "invalid username/password: unauthorized: incorrect username or password",
        "pull access denied, authorization failed: no basic auth credentials",
        "failed to get secret: shop/db-login not found",
        "failed to refresh cached credentials: AccessDenied: not allowed",
        "Mounting arguments: -t nfs -o nfsvers=4.1,hard,timeo=600 files:/export /var/lib/kubelet/pods/1",
        "exceeded quota: q, requested: example.com/token=1,nvidia.com/GPU=2, used: example.com/token=4",
        "did not tolerate GPU=a100:NoSchedule; did not tolerate top-secret=yes:NoExecute",
        "1 node(s) had untolerated taint {top-secret: true}, 2 node(s) had untolerated taint {token: }.",
        "must set automountServiceAccountToken=false, securityContext.runAsUser=0 and topologyKey=zone",
        "couldn't find key token in Secret shop/db-2; the token has expired after 3 days",
        'non-existent secret key: password; secret "db-password": not found',
        "spec.containers[0].env[2].name: Required value",
        f'Failed to pull image "registry.example:5000/app:1@sha256:{"ab12" * 16}": not found',
        "/subscriptions/0a1b/resourceGroups/shopProduction2/providers/Microsoft.Compute/disks/pvc-1 is busy",
    ],
)
def test_what_only_sounds_like_a_secret_stays(message):
    assert redact(message) == message


def test_what_the_real_programs_said_stays():
    folder = ROOT / "tests/situations"
    recorded = "".join(p.read_text() for p in [folder / "kubelet-recordings.jsonl", *folder.glob("dumps/*")])
    messages = {json.loads(each) for each in re.findall(r'"message": ?("(?:[^"\\]|\\.)*")', recorded)}

    assert len(messages) > 200
    assert [message for message in messages if redact(message) != message.replace("?timeout=10s", "")] == []


@pytest.mark.parametrize(
    "piece",
    [
        *("a", "A", "a.", "\\", "-", "a:", "://a:", "a?\\", '"a', "token", "token:", "-o a", "-o a=,", "--a"),
        *("env ", "args:[", "name:a ", "-----BEGIN", "eyJ", "eyJ-", "Bearer a", "environment variable value"),
    ],
)
def test_a_long_and_hostile_message_is_cut_and_hides_no_secret(piece):
    left = redact(f"{piece * (4000 // len(piece))} password={SECRET} {piece * 60_000} password={SECRET}")

    assert (SECRET in left, len(left) < 3 * LONGEST_SUSPECT) == (False, True)


def test_a_long_verdict_stays_whole():
    clauses = ", ".join(f"1 node(s) had untolerated taint {{key-{n}: value-{n}}}" for n in range(1000))
    message = f"0/1001 nodes are available: {clauses}, 1 node(s) didn't satisfy plugin(s) [NodeAffinity]."

    assert redact(message) == message


def pasted(text):
    return explain_pasted(text).model_dump_json()


@pytest.mark.parametrize("wording", LEAKS, ids=range(len(LEAKS)))
def test_a_pasted_secret_goes_as_text_as_json_and_from_a_containers_state(wording):
    message = with_secret(f'MountVolume.SetUp failed for volume "v" : {wording}')
    state = (
        "Name: a\nNamespace: b\nNode: c\nContainers:\n  app:\n    State: Terminated\n      Exit Code: 128\n"
    )
    state += f"      Reason: StartError\n      Message: {' '.join(message.split())}\n"

    for text in message, json.dumps({"message": message}), state:
        answer = pasted(text)
        assert ("MountVolume" in answer, SECRET in answer) == (True, False), text


def test_a_secret_that_a_terminal_has_wrapped_goes_whole():
    message = f'MountVolume.SetUp failed for volume "v" : login failed with password={SECRET * 3} at last'

    for width in range(72, 96):
        assert not re.search("Zq|7x|Wv|Kj", pasted(f"{message[:width]}\n{message[width:]}")), width
