"""What Amazon and other stores may answer, and SeaweedFS never does."""

import hashlib
import multiprocessing
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import servers

from handfarm.core.errors import HandfarmError, UnreachableError
from handfarm.core.storage.places import place

pytestmark = pytest.mark.slow

FILE = place("s3://hands/x")
DONE, CONTENT, CUT = (200, b""), (200, b"content"), (200, b"con", 7)


def fault(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode()


class Scripted(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.client_address, self.headers, content))
        status, body, *promised = self.server.answers.pop(0)
        self.send_response(status)
        self.send_header("Content-Length", promised[0] if promised else len(body))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = bool(promised)

    do_GET = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with (
        ThreadingHTTPServer((servers.LOOPBACK, 0), Scripted) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        endpoint = f"http://{servers.LOOPBACK}:{server.server_port}"
        for name, value in servers.s3_environment(endpoint).items():
            patch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def script(server):
    """Sets the answers, all of which must be asked for. Gives the requests as they come."""

    def script(*answers):
        server.answers, server.requests = list(answers), []
        return server.requests

    yield script
    assert not server.answers


def test_a_conflict_is_tried_again_and_a_file_that_is_there_stays(script):
    requests = script(fault(409, "ConditionalRequestConflict"), fault(412, "PreconditionFailed"))
    FILE.write(b"content", replace=False)
    assert [(h["If-None-Match"], content) for _, h, content in requests] == [("*", b"content")] * 2


def test_a_busy_store_is_waited_for(script):
    requests = script(*[fault(503, "SlowDown")] * 3, DONE)
    FILE.write(b"content")
    assert requests[-1][2] == b"content"


def test_a_download_that_is_cut_short_is_tried_again_but_not_for_ever(script):
    script(CUT, CUT, CONTENT, CUT, CUT, CUT)
    assert FILE.read() == b"content"
    with pytest.raises(UnreachableError):
        FILE.read()


def test_requests_are_signed_and_carry_no_checksum_that_older_stores_refuse(script):
    requests = script(DONE, CONTENT, (204, b""))
    FILE.write(b"content"), FILE.read(), FILE.delete()
    for _, headers, content in requests:
        assert headers["X-Amz-Content-SHA256"] == hashlib.sha256(content).hexdigest()
        assert not [name for name in headers if "checksum" in name.lower()]


@pytest.mark.parametrize(
    ("answers", "use", "cause"),
    [([fault(403, "AccessDenied")], FILE.delete, "AccessDenied.* delete"),
     ([fault(403, "AccessDenied")], FILE.read, "list the bucket"),  # Amazon's for a missing key
     ([fault(501, "NotImplemented")], lambda: FILE.write(b"", replace=False), "conditional")],
)  # fmt: skip
def test_a_refusal_says_what_to_do(script, answers, use, cause):
    script(*answers)
    with pytest.raises(HandfarmError, match=cause):
        use()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_reader_has_connections_of_its_own(script):
    requests = script(CONTENT, CONTENT, CONTENT)
    FILE.read()
    (child := multiprocessing.get_context("fork").Process(target=FILE.read)).start()
    child.join()
    FILE.read()
    before, forked, after = (address for address, *_ in requests)
    assert before == after != forked
