"""Tests of the synthetic datasets, and of the downloader against a loopback server."""

import http.server
import runpy
import shutil
import ssl
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import datafiles
import dataloader
from MLCourse.solution import exact
from tests.helpers.processes import ADMISSIONS, REAL_FILES, ROOT, run_command

download = SimpleNamespace(**runpy.run_path(str(ROOT / "datasets" / "download.py")))
CONTENT = b"hello world\n"
CONTENT_BLOB_ID = "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # from git hash-object


def test_generator_reproduces_committed_files(tmp_path):
    assert run_command([sys.executable, ROOT / "datasets" / "generate.py", tmp_path]).status == 0
    committed_paths = sorted((ROOT / "datasets").glob("synthetic_*"))
    assert len(committed_paths) == 5
    assert sum(path.stat().st_size for path in committed_paths) < 4_000_000
    for path in committed_paths:
        actual = np.loadtxt(tmp_path / path.name, delimiter=",", skiprows=1)
        expected = np.loadtxt(path, delimiter=",", skiprows=1)
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("source", "name"), [(dataloader.ADMISSIONS, ADMISSIONS), (dataloader.SUSY, "susy_sample.csv")]
)
def test_synthetic_dataset_matches_real_correlations_and_ranges(find_real_file, source, name):
    datasets = datafiles.read(find_real_file(name)), dataloader.load(source, standin=True)
    real_rows, synthetic_rows = (np.column_stack([dataset.X, dataset.y]) for dataset in datasets)
    assert np.corrcoef(synthetic_rows.T) == pytest.approx(np.corrcoef(real_rows.T), abs=0.15)
    for extreme in np.min, np.max:
        differences = np.abs(extreme(synthetic_rows, axis=0) - extreme(real_rows, axis=0))
        assert (differences < 0.1 * np.ptp(real_rows, axis=0)).all()


def test_synthetic_datasets_preserve_learner_ranking_and_separability(run_script):
    mean_error, random_error, *sgd_errors = map(float, run_script("q1").errors.values())
    assert max(sgd_errors[2:]) < 0.85 * min(sgd_errors[:2]) < 0.5 * min(mean_error, random_error)
    random_error, linear_error, polynomial_error = map(float, run_script("q3").errors.values())
    assert polynomial_error + 0.5 < linear_error < random_error / 2
    dataset = dataloader.load(dataloader.DATASET4, standin=True)
    with pytest.raises(exact.SeparableClassesError):
        exact.minimise_logistic_loss(dataset.X, dataset.y)


@pytest.mark.parametrize("name", sorted(set(REAL_FILES.values()) - {"susy_sample.csv"}))
def test_checksums_match_real_files(find_real_file, name):
    blob_ids = {file.name: file.blob_id for file in download.REAL_FILES}
    assert download.compute_blob_id(find_real_file(name).read_bytes()) == blob_ids[name]


@pytest.fixture
def run_download(tmp_path, monkeypatch):
    """Return a function that downloads one file from a loopback server.

    Its arguments name each mirror's behaviour. It returns the exit status and the requests.
    """
    monkeypatch.setenv("no_proxy", "*")
    requests, teardown_event = [], threading.Event()

    class MirrorHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(behaviour := self.path.split("/")[1])
            if behaviour == "timeout":
                teardown_event.wait(10)
                return
            self.send_response({"not_found": 404, "rate_limited": 429}.get(behaviour, 200))
            self.send_header("Content-Length", len(CONTENT))
            self.end_headers()
            self.wfile.write(
                {"valid": CONTENT, "truncated": CONTENT[:4]}.get(behaviour, CONTENT.upper())
            )

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def download_from_mirrors(*mirror_paths):
        host = f"http://127.0.0.1:{server.server_port}"
        flags = ["--data_dir", str(tmp_path), "--host", host, "--timeout", "1"]
        return download.main(
            flags, [download.RemoteFile("f.csv", CONTENT_BLOB_ID, mirror_paths)]
        ), requests

    yield download_from_mirrors
    teardown_event.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("failure_mode", ["not_found", "corrupt", "truncated", "timeout"])
def test_download_falls_back_to_second_mirror(run_download, tmp_path, failure_mode):
    assert run_download(failure_mode, "valid") == (0, [failure_mode, "valid"])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"f.csv": CONTENT}


@pytest.mark.parametrize(
    ("failure_mode", "expected_hint"),
    [("timeout", "offline"), ("corrupt", "not with the expected"), ("rate_limited", "rate limit")],
)
def test_failed_download_writes_no_file_and_prints_hint(
    run_download, tmp_path, capsys, failure_mode, expected_hint
):
    assert run_download(failure_mode, failure_mode)[0] == 2
    assert not list(tmp_path.iterdir())
    message = capsys.readouterr().err
    assert expected_hint in message
    assert ("offline" in message) == (failure_mode == "timeout")


@pytest.mark.skipif(not shutil.which("openssl"), reason="requires openssl to create a certificate")
def test_certificate_error_is_not_reported_as_offline(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    pem_path = tmp_path / "self-signed.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    assert run_command([*command.split(), "-keyout", pem_path, "-out", pem_path]).status == 0
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem_path)
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        flags = ["--data_dir", str(tmp_path), "--host", f"https://127.0.0.1:{server.server_port}"]
        assert download.main(flags, [download.RemoteFile("f.csv", CONTENT_BLOB_ID, ("a",))]) == 2
    message = capsys.readouterr().err
    assert "Install Certificates.command" in message
    assert "offline" not in message


def test_download_skips_valid_file_and_backs_up_modified_file(run_download, tmp_path):
    (tmp_path / "f.csv").write_bytes(CONTENT)
    assert run_download("valid") == (0, [])
    (tmp_path / "f.csv").write_bytes(b"local edit")
    assert run_download("valid") == (0, ["valid"])
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [CONTENT, b"local edit"]
