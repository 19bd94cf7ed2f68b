import codecs
import email.utils
import gzip
import hashlib
import importlib.util
import io
import multiprocessing
import os
import pickle
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from command_line import wait_until
from http_server import Fault, serve

from feedline.datasets import progress
from feedline.datasets.download import (
    DownloadConfig,
    DownloadError,
    DownloadManager,
    GenerateMode,
    NonMatchingChecksumError,
    transfer,
)
from feedline.engine.errors import ResourceExhaustedError

CONTENT = random.Random(0).randbytes(300_000)
CHANGED = random.Random(1).randbytes(300_000)
PAGE = b"\n<!DOCTYPE html><html><body>Please sign in</body></html>"

either_way = pytest.mark.parametrize("known", [CONTENT, None], ids=["checksum", "no checksum"])


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transfer, "time", type("Clock", (), {"sleep": taken.append}))
    return taken


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/data.bin").write_bytes(CONTENT)
    with serve(tmp_path / "site") as server:
        yield server


@pytest.fixture
def make_manager(tmp_path):
    def make(known=None, **options):
        lines = [
            f"{url}\t{len(content)}\t{hashlib.sha256(content).hexdigest()}\n"
            for url, content in (known or {}).items()
            if content is not None
        ]
        (tmp_path / "checksums.tsv").write_text("".join(lines))
        return DownloadManager(
            download_dir=tmp_path / "downloads",
            checksums_path=tmp_path / "checksums.tsv",
            **options,
        )

    return make


@pytest.fixture
def download(server, make_manager):
    def run(name="data.bin", known=None, **options):
        url = f"{server.url}/{name}"
        return make_manager({url: known}, **options).download(url).read_bytes()

    return run


def cached(tmp_path):
    return [p for p in (tmp_path / "downloads").rglob("*") if p.is_file() and p.stat().st_size]


def ranges(server):
    return [headers["Range"] for _, headers in server.requests]


def test_structures_are_kept_and_each_url_is_fetched_once(server, make_manager):
    (server.folder / "a.txt.gz").write_bytes(gzip.compress(b"a"))
    data, text = f"{server.url}/data.bin", f"{server.url}/a.txt.gz"
    manager = make_manager()
    paths = manager.download_and_extract({"z": [data, (text,)], "a": data})
    assert list(paths) == ["z", "a"]
    assert paths["a"] == paths["z"][0]
    assert (paths["a"].read_bytes(), paths["z"][1][0].read_bytes()) == (CONTENT, b"a")
    assert manager.downloaded_size == len(CONTENT) + len(gzip.compress(b"a"))
    assert make_manager().download(data) == paths["a"]
    assert pickle.loads(pickle.dumps(manager)).download(data) == paths["a"]
    assert len(server.requests) == 2


@either_way
def test_a_dropped_connection_resumes_for_as_long_as_it_gains(server, download, known):
    server.always = Fault(cut_after=30_000)
    assert download(known=known) == CONTENT
    assert ranges(server) == [None] + [f"bytes={n}-" for n in range(30_000, 300_000, 30_000)]


def test_a_busy_server_is_tried_again_after_growing_pauses(server, download, pauses):
    server.faults = [Fault(500), Fault(503), Fault(429, {"Retry-After": "30"}), Fault(502)]
    assert download() == CONTENT
    assert pauses == [0.5, 1, 30, 4]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(Fault(503), "503"), (Fault(404), "404"), (Fault(cut_after=9, ignore_range=True), "tries")],
)
def test_a_hopeless_server_ends_in_an_error_with_a_way_out(server, download, fault, reason):
    server.always = fault
    with pytest.raises(DownloadError, match=rf"(?s)data\.bin.*{reason}.*--manual-dir"):
        download()


@either_way
@pytest.mark.parametrize("second", [Fault(ignore_range=True), Fault(416)])
def test_a_server_that_cannot_resume_starts_again(server, download, known, second):
    server.faults = [Fault(cut_after=1000), second]
    assert download(known=known) == CONTENT


@either_way
@pytest.mark.parametrize(
    "manner", [{}, {"ignore_if_range": True}, {"headers": {"ETag": None}}], ids=str
)
def test_a_file_that_changed_starts_again(server, download, known, manner):
    server.faults = [Fault(body=CHANGED, cut_after=1000, **manner)]
    server.always = Fault(**manner)
    assert download(known=known) == CONTENT


def test_the_next_run_resumes_what_a_killed_one_began(server, download, tmp_path):
    hold = threading.Event()
    server.faults = [Fault(cut_after=200_000, hold=hold)]
    script = (
        "import sys; from feedline.datasets.download import DownloadManager;"
        "DownloadManager(download_dir=sys.argv[1]).download(sys.argv[2])"
    )
    arguments = [tmp_path / "downloads", f"{server.url}/data.bin"]
    with subprocess.Popen([sys.executable, "-c", script, *arguments]) as process:
        wait_until(lambda: any(path.stat().st_size > 100_000 for path in cached(tmp_path)))
        process.kill()
    hold.set()
    assert download() == CONTENT
    assert int(ranges(server)[1].strip("bytes=-")) > 100_000


def test_finished_files_are_kept_when_another_fails(server, make_manager):
    with pytest.raises(DownloadError, match="absent"):
        make_manager().download([f"{server.url}/absent", f"{server.url}/data.bin"])
    make_manager().download(f"{server.url}/data.bin")
    assert len(server.requests) == 2


def test_many_at_once_fetch_once(server, make_manager):
    managers = [make_manager() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        paths = set(pool.map(lambda each: each.download(f"{server.url}/data.bin"), managers))
    assert (len(paths), len(server.requests)) == (1, 1)


@either_way
@pytest.mark.parametrize("name", ["data.bin", "data.tar.gz"])
@pytest.mark.parametrize(
    "fault",
    [
        Fault(body=PAGE),
        Fault(body=b"<!-- x --><title>Sign in</title>", headers={"Content-Type": "text/html"}),
        Fault(body=gzip.compress(PAGE), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["plain", "by type", "gzipped"],
)
def test_a_web_page_is_named_and_not_cached(server, download, tmp_path, known, name, fault):
    server.always = fault
    with pytest.raises(DownloadError, match=rf"(?s){server.url}/{name} sent a web page.*by hand"):
        download(name, known)
    assert cached(tmp_path) == []


def test_a_web_page_that_was_asked_for_is_kept(server, download):
    server.always = Fault(body=PAGE)
    assert download("index.html") == download("page", known=PAGE) == PAGE


def test_a_wrong_checksum_gives_both_sides_and_the_ways_out(server, download, tmp_path):
    with pytest.raises(NonMatchingChecksumError) as raised:
        download(known=b"other")
    hashes = [hashlib.sha256(content).hexdigest() for content in (CONTENT, b"other")]
    for part in (f"{server.url}/data.bin", "300,000 bytes", "5 bytes", *hashes, "--no-verify"):
        assert part in str(raised.value)
    assert cached(tmp_path) == []
    assert download(known=b"other", verify=False) == CONTENT
    with pytest.raises(NonMatchingChecksumError):
        download(known=b"other")


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("cut_after", [None, 20])
@pytest.mark.parametrize(
    ("name", "stored", "sent"),
    [
        ("a.txt", b"text " * 99, gzip.compress(b"text " * 99)),
        ("a.tar.gz", gzip.compress(b"tar " * 99), gzip.compress(b"tar " * 99)),
        ("a.tar.gz", gzip.compress(b"tar " * 99), gzip.compress(gzip.compress(b"tar " * 99))),
    ],
    ids=["text", "labelled", "compressed again"],
)
def test_content_encoding_changes_nothing(server, download, name, stored, sent, checked, cut_after):
    server.always = Fault(body=sent, headers={"Content-Encoding": "gzip"}, cut_after=cut_after)
    assert download(name, stored if checked else None) == stored


@either_way
@pytest.mark.parametrize(
    ("coding", "encode"),
    [
        ("deflate", zlib.compress),
        ("Deflate", lambda content: zlib.compress(content, wbits=-15)),
        ("deflate, gzip", lambda content: gzip.compress(zlib.compress(content))),
        ("UTF-8", bytes),
    ],
)
def test_every_content_coding_is_undone(server, download, known, coding, encode):
    server.always = Fault(body=encode(CONTENT), headers={"Content-Encoding": coding})
    assert download(known=known) == CONTENT


@pytest.mark.parametrize("coding", ["deflate", "gzip", "br"])
def test_a_body_that_cannot_be_decoded_is_refused(server, download, tmp_path, coding):
    server.always = Fault(body=gzip.compress(CONTENT)[:-99], headers={"Content-Encoding": coding})
    with pytest.raises(DownloadError, match=rf"data\.bin.*{coding}"):
        download()
    assert cached(tmp_path) == []


@pytest.mark.parametrize(
    ("asked", "final"), [("latest", "a.txt.gz"), ("v1.2", "a.txt.gz"), ("a.txt.gz", "blobs/5f3a")]
)
def test_an_archive_behind_a_redirect_is_unpacked(server, make_manager, asked, final):
    server.faults = [Fault(302, {"Location": f"/{final}"}, b""), Fault(body=gzip.compress(b"a"))]
    assert make_manager().download_and_extract(f"{server.url}/{asked}").read_bytes() == b"a"


def test_a_redirect_to_a_login_page_is_no_download(server, download):
    server.faults = [Fault(302, {"Location": "/login.html"}, b""), Fault(body=PAGE)]
    with pytest.raises(DownloadError, match="web page"):
        download("latest")


def test_retry_after_may_be_a_date(server, download, pauses):
    dates = [email.utils.formatdate(time.time() + ahead, usegmt=True) for ahead in (60, -60)]
    server.faults = [Fault(503, {"Retry-After": value}) for value in (*dates, "soon")]
    assert download() == CONTENT
    assert pauses == [pytest.approx(55, abs=5), 1, 2]


def test_drives_confirmation_form_is_sent_and_the_file_resumes(server, download):
    page = b"""<!DOCTYPE html><form id="download-form" action="/download" method="get">
        <input type="submit" value="Download anyway"/><input type="hidden" name="id" value="7">
        <input type="hidden" name="confirm" value="t">
        <input type="hidden" name="uuid" value="a&amp;b"></form>"""
    form = Fault(body=page, headers={"Content-Type": "text/html; charset=utf-8"})

    def file(query):
        return CONTENT if query == {"id": "7", "confirm": "t", "uuid": "a&b"} else b""

    server.faults = [form, Fault(body=file, cut_after=1000), form, Fault(body=file)]
    assert download("uc?export=download&id=7") == CONTENT
    assert (server.requests[-1][0], ranges(server)[-1]) == ("download", "bytes=1000-")
    server.always = Fault(body=PAGE, headers=form.headers)
    with pytest.raises(DownloadError, match="web page"):
        download("uc?export=download&id=8")


@pytest.mark.parametrize("spell", [Path.as_uri, str, lambda path: f"file://localhost{path}"])
def test_a_local_file_is_copied_as_it_is_now(make_manager, tmp_path, spell):
    url = spell(path := tmp_path / "a é.txt.gz")
    with pytest.raises(DownloadError, match="No such file"):
        make_manager().download(url)
    for content in b"old", b"newer":
        path.write_bytes(gzip.compress(content))
        assert make_manager().download_and_extract(url).read_bytes() == content
    assert make_manager().download(url) != path
    with pytest.raises(NonMatchingChecksumError):
        make_manager({url: b"other"}).download(url)


def test_an_object_in_a_store_is_copied(make_manager, tmp_path):
    pytest.importorskip("fsspec").filesystem("memory").pipe_file(f"{tmp_path}/a.txt", b"a")
    assert make_manager().download(f"memory:/{tmp_path}/a.txt").read_bytes() == b"a"


def fetched(tmp_path, urls, cache="downloads", *, register=False, **options):
    manager = DownloadManager(
        download_dir=tmp_path / cache,
        checksums_path=tmp_path / "checksums.tsv",
        config=DownloadConfig(register_checksums=register),
        **options,
    )
    return [path.read_bytes() for path in manager.download(urls)]


def file_in_query(query):
    return "".join(value for name, value in query.items() if name != "token").encode()


@pytest.mark.parametrize("query", ["file={}", "token=hunter2&key={}", "id={}&token=hunter2"])
def test_urls_that_differ_in_their_query_have_their_own_checksums(server, tmp_path, query):
    server.always = Fault(body=file_in_query)
    urls = [f"{server.url}/get?{query.format(name)}" for name in ("train", "test")]
    assert fetched(tmp_path, urls, register=True) == fetched(tmp_path, urls) == [b"train", b"test"]
    recorded = (tmp_path / "checksums.tsv").read_text()
    assert (len(recorded.splitlines()), "hunter2" in recorded) == (2, False)
    server.always = Fault(body=b"train")
    with pytest.raises(NonMatchingChecksumError):
        fetched(tmp_path, urls[1:], "elsewhere")


def test_a_new_token_is_still_checked(server, tmp_path):
    fetched(tmp_path, [f"{server.url}/data.bin?token=1"], register=True)
    assert fetched(tmp_path, [f"{server.url}/data.bin?token=2"]) == [CONTENT]
    server.faults = [Fault(body=CHANGED)]
    with pytest.raises(NonMatchingChecksumError):
        fetched(tmp_path, [f"{server.url}/data.bin?token=3"])
    assert fetched(tmp_path, [f"{server.url}/data.bin?token=3"]) == [CONTENT]


def test_a_line_that_hides_the_query_never_gives_another_urls_file(server, make_manager):
    server.always = Fault(body=file_in_query)
    manager = make_manager({f"{server.url}/get?***": b"train"})
    assert manager.download(f"{server.url}/get?file=train").read_bytes() == b"train"
    with pytest.raises(NonMatchingChecksumError, match="--register-checksums"):
        manager.download(f"{server.url}/get?file=test")


def put(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@either_way
@pytest.mark.parametrize("verify", [True, False])
def test_a_stray_file_in_the_default_manual_folder_is_not_used(download, tmp_path, known, verify):
    put(tmp_path / "downloads/manual", {"data.bin": CHANGED})
    assert download(known=known, verify=verify) == CONTENT


def test_the_default_manual_folder_serves_a_known_checksum(server, download, tmp_path):
    put(tmp_path / "downloads/manual", {"absent.bin": CHANGED})
    assert (download("absent.bin", CHANGED), server.requests) == (CHANGED, [])
    with pytest.raises(DownloadError, match="there now has another checksum"):
        download("absent.bin", CONTENT)


@pytest.mark.parametrize("way", ["mirror", "manual_dir"])
def test_names_that_collide_are_told_apart_or_refused(server, make_manager, way):
    options = {way: server.url if way == "mirror" else server.folder}
    urls = [f"{server.url}/set/{split}/data.csv" for split in ("train", "test")]
    put(server.folder, {"data.csv": b"either", "get": b"either"})
    with pytest.raises(DownloadError, match=r"(train|test)/data\.csv"):
        make_manager(**options).download(urls)
    with pytest.raises(DownloadError):
        list(map(make_manager(**options).download, urls))
    with pytest.raises(DownloadError, match="another download"):
        make_manager(**options).download([f"{server.url}/get?file={n}" for n in "ab"])
    put(server.folder, {"train/data.csv": b"train", "test/data.csv": b"test"})
    paths = make_manager(**options).download(urls)
    assert [path.read_bytes() for path in paths] == [b"train", b"test"]


@pytest.mark.skipif(os.name == "nt" or os.getuid() != 0, reason="needs to become another user")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("mode", [0o755, 0o1777])
def test_a_second_user_downloads_and_unpacks_beside_the_first(server, monkeypatch, mode):
    put(server.folder, {f"{name}.gz": gzip.compress(name.encode()) for name in ("a", "b", "c")})

    def get(name, **config):
        manager = DownloadManager(download_dir=root, config=DownloadConfig(**config))
        return manager.download_and_extract(f"{server.url}/{name}.gz")

    def second_user():
        codecs.lookup("ascii")  # filelock needs it, and this user may not read Python's files.
        os.setuid(12345)
        assert get("a") == first
        assert [get(name).read_text() for name in "bcb"] == ["b", "c", "b"]
        assert get("a", download_mode="force_redownload") == get("a") != first

    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o1777)
        monkeypatch.setenv("FEEDLINE_CACHE_DIR", f"{shared}/own")
        root = Path(shared, "downloads")
        first = get("a")
        server.faults = [Fault(cut_after=5), Fault(404)]
        with pytest.raises(DownloadError):
            get("b")  # It leaves a lock and a part.
        root.chmod(mode)
        (process := multiprocessing.get_context("fork").Process(target=second_user)).start()
        process.join()
    assert process.exitcode == 0


def test_a_mirror_serves_base_names(server, make_manager):
    url = f"{server.url}/elsewhere/data.bin"
    (server.folder / "copies").mkdir()
    (server.folder / "data.bin").rename(server.folder / "copies/data.bin")
    manager = make_manager({url: CONTENT}, mirror=f"{server.url}/copies/")
    assert manager.download(url).read_bytes() == CONTENT
    assert [name for name, _ in server.requests] == ["copies/data.bin"]


def test_a_manual_file_is_used_and_checked(server, download):
    assert download("elsewhere/data.bin", CONTENT, manual_dir=server.folder) == CONTENT
    with pytest.raises(NonMatchingChecksumError, match="stands for"):
        download("elsewhere/data.bin", CHANGED, manual_dir=server.folder)
    assert server.requests == []


def test_a_missing_manual_folder_is_explained(make_manager, tmp_path):
    with pytest.raises(FileNotFoundError, match="typo"):
        make_manager(manual_dir=tmp_path / "typo")
    with pytest.raises(FileNotFoundError, match=r"(?s)--manual-dir.*Ask the owner"):
        _ = make_manager(manual_dir_instructions="Ask the owner").manual_dir


def test_the_server_may_name_the_file_but_not_its_folder(server, make_manager, tmp_path):
    disposition = {"Content-Disposition": 'attachment; filename="../../a.txt.gz"'}
    server.always = Fault(body=gzip.compress(b"a"), headers=disposition)
    manager = make_manager()
    assert manager.download(f"{server.url}/get?id=1").parents[1] == tmp_path / "downloads"
    assert manager.download_and_extract(f"{server.url}/get?id=1").read_bytes() == b"a"


def test_force_redownload_fetches_again(server, download):
    download()
    server.always = Fault(body=CHANGED)
    assert download() == CONTENT
    assert download(config=DownloadConfig(download_mode=GenerateMode.FORCE_REDOWNLOAD)) == CHANGED


def test_checksums_can_be_required(download):
    with pytest.raises(DownloadError, match="register_checksums"):
        download(config=DownloadConfig(force_checksums_validation=True))


def test_credentials_are_sent_but_never_shown_or_stored(server, make_manager, tmp_path):
    def secret(url):
        return url.replace("//", "//user:hunter2@") + "?token=hunter2"

    url = secret(f"{server.url}/data.bin")
    path = make_manager(config=DownloadConfig(register_checksums=True)).download(url)
    assert server.requests[0][1]["Authorization"].startswith("Basic ")
    assert "hunter2" not in f"{path} {(tmp_path / 'checksums.tsv').read_text()}"

    server.always = Fault(body=CHANGED)
    manager = DownloadManager(
        download_dir=tmp_path / "2", checksums_path=tmp_path / "checksums.tsv"
    )
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        refused = secret(f"http://127.0.0.1:{deaf.getsockname()[1]}/data.bin")
        unknown = [(secret("no://x"), "no://")] if importlib.util.find_spec("fsspec") else []
        for failing, reason in ((url, "checksum"), (refused, "refused"), *unknown):
            with pytest.raises(DownloadError, match=reason) as raised:
                manager.download(failing)
            assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_download_past_the_limit_is_refused(download, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_UNPACKED_BYTES", "1000")
    with pytest.raises(ResourceExhaustedError, match="FEEDLINE_MAX_UNPACKED_BYTES"):
        download()


@pytest.mark.parametrize(("terminal", "enabled"), [(True, True), (True, False), (False, True)])
def test_a_bar_shows_only_in_a_terminal(download, monkeypatch, terminal, enabled):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_enabled", True)
    if not enabled:
        progress.disable_progress_bar()
    download()
    assert ("data.bin" in stream.getvalue()) == (terminal and enabled)
