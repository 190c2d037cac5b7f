"""Downloads the real data files from public mirrors, and verifies their checksums."""

import argparse
import hashlib
import http.client
import ssl
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MODULE_DIRECTORY = Path(__file__).resolve().parent
DEFAULT_HOST = "https://raw.githubusercontent.com"
MAX_RESPONSE_BYTES = 200_000_000  # far above the size of any of the files
MAX_DOWNLOAD_SECONDS = 900  # per file, so that a very slow server cannot block indefinitely


class ChecksumError(OSError):
    """The downloaded content does not have the expected checksum."""


class RemoteFile(NamedTuple):
    name: str
    blob_id: str  # git's checksum of the content
    mirror_paths: tuple[str, ...]  # in order of preference, as repository/commit/directory
    standin_name: str = ""  # a starter has only the stand-ins of its own assignment


JEBARA_MIRROR = "niteshch/MachineLearningJebara/0302686916fc0efbbeb89b20ea07c7c04384a0d5"
NYU_MIRROR = (
    "SimranKucheria/ECE-GY-6143-Machine-Learning-Coursework/"
    "02c3c087f75bb23227f85e7307154d70c87ab2c9/MLAssignment1"
)
REAL_FILES = (
    RemoteFile(
        "Admission_Predict_Ver1.1.csv",
        "dcea94d43cd3fde1790ef1a1c43a2c429f64d66e",
        (
            "divyansha1115/Graduate-Admission-Prediction/b5067116e002bea945d534ff833589b2e759a337",
            "adarshksr/Graduate-Admission-Analysis/6936aa114074f44059ba068eb2e6e771f688c9a3",
        ),
        "synthetic_admissions.csv",
    ),
    RemoteFile(
        "susysubset.csv",
        "db15116201200e26ee4d2b4c567009745c238bd4",
        (
            "arsr/MachineLearning/b9aef29e66a730be7ecc748c2ccab419549e97fa/datasets",
            "wooloba/Classifiers/f0056aadba30ad41cb6f4ab1557fd2bd947afa13/datasets",
        ),
        "synthetic_susy.csv.gz",
    ),
    RemoteFile(
        "problem1.mat",
        "37d7022d137183f9788bdab9c540af1c7f418e02",
        (f"{JEBARA_MIRROR}/PolynomialRegression", f"{NYU_MIRROR}/Q1"),
        "synthetic_problem1.csv",
    ),
    RemoteFile(
        "problem2.mat",
        "206f1b5aabd2a1493962825ce43768f03342122b",
        (f"{JEBARA_MIRROR}/MultivariateRegression", f"{NYU_MIRROR}/Q2"),
        "synthetic_problem2.csv",
    ),
    RemoteFile(
        "dataset4.mat",
        "d74ff34e3b9bf773b46de1dae883fdbfec94835f",
        (f"{JEBARA_MIRROR}/LogisticRegression", f"{NYU_MIRROR}/Q4"),
        "synthetic_dataset4.csv",
    ),
)


def compute_blob_id(content: bytes) -> str:
    """Return the SHA-1 that git assigns to a file with this content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def print_status(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def fetch_url(url: str, timeout: float) -> bytes:
    """Return the response body. `timeout` is in seconds, for each socket operation."""
    content, deadline = bytearray(), time.monotonic() + MAX_DOWNLOAD_SECONDS
    with urllib.request.urlopen(url, timeout=timeout) as response:
        total_suffix = f" of {response.length // 1000:,}" if response.length else ""
        while chunk := response.read1(2**16):
            content += chunk
            if sys.stderr.isatty():
                print_status(f"  {len(content) // 1000:,}{total_suffix} kB", end="\r")
            if len(content) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                raise OSError(
                    f"the response exceeded {MAX_RESPONSE_BYTES:,} bytes or "
                    f"{MAX_DOWNLOAD_SECONDS} seconds"
                )
    return bytes(content)


def write_atomically(content: bytes, path: Path) -> None:
    """Write `content` to `path` atomically. Rename any existing file to a backup."""
    partial_path = path.with_name(path.name + ".part")
    try:
        partial_path.write_bytes(content)
        if path.exists():
            backup_path = path.with_name(
                f"{path.name}.{compute_blob_id(path.read_bytes())[:8]}.bak"
            )
            path.replace(backup_path)
            print_status(
                f"  renamed the existing file, whose checksum differs, to {backup_path.name}"
            )
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def get_error_hint(error: Exception) -> str:
    """Return the probable cause of a download error, and its remedy."""
    if isinstance(getattr(error, "reason", error), ssl.SSLCertVerificationError):
        return (
            "The server's certificate could not be verified. With python.org's Python on macOS, "
            "run 'Install Certificates.command' in its directory under Applications. Elsewhere, "
            "check the clock, and whether a proxy needs its own certificate (SSL_CERT_FILE)."
        )
    if isinstance(error, urllib.error.HTTPError) and error.code in (403, 429):
        return (
            f"The server returned HTTP {error.code}, probably because of a rate limit, as when a "
            "whole class downloads from one network. Wait a few minutes, and run this again."
        )
    if isinstance(error, urllib.error.HTTPError | ChecksumError):
        return (
            "The server responded, but not with the expected file. A network's login page can "
            "cause that."
        )
    return "If you are offline, connect and run this again."


def download_file(file: RemoteFile, output_directory: Path, host: str, timeout: float) -> list[str]:
    """Download `file` into `output_directory`, unless a copy with its checksum is there.

    Return an empty list on success, and otherwise an error hint for each mirror.
    """
    path = output_directory / file.name
    if path.is_file() and compute_blob_id(path.read_bytes()) == file.blob_id:
        print_status(f"{file.name}: already downloaded")
        return []
    hints = []
    for mirror_path in file.mirror_paths:
        url = f"{host.rstrip('/')}/{mirror_path}/{file.name}"
        print_status(f"{file.name}: fetching {url}")
        try:
            content = fetch_url(url, timeout)
            actual_blob_id = compute_blob_id(content)
            if actual_blob_id != file.blob_id:
                raise ChecksumError(f"expected checksum {file.blob_id}, got {actual_blob_id}")
        except (OSError, ValueError, http.client.HTTPException) as error:
            print_status(f"  failed: {error}")
            hints.append(get_error_hint(error))
            continue
        write_atomically(content, path)
        print_status(f"  saved {len(content):,} bytes, checksum verified")
        return []
    return hints


def main(argv: Sequence[str] | None = None, files: Sequence[RemoteFile] = REAL_FILES) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data_dir",
        type=Path,
        default=MODULE_DIRECTORY,
        # An installed copy must not write to site-packages.
        required=MODULE_DIRECTORY.name != "datasets",
        metavar="DIRECTORY",
        help="the output directory (in a clone, datasets/ by default)",
    )
    parser.add_argument("--host", default=DEFAULT_HOST, help="a mirror of %(default)s")
    parser.add_argument("--timeout", type=float, default=20, help="socket timeout in seconds (20)")
    args = parser.parse_args(argv)
    if not 0 < args.timeout <= MAX_DOWNLOAD_SECONDS:
        parser.error(
            f"--timeout must be above 0 and at most {MAX_DOWNLOAD_SECONDS}, not {args.timeout:g}"
        )
    files = [file for file in files if (MODULE_DIRECTORY / file.standin_name).exists()]
    try:
        args.data_dir.mkdir(parents=True, exist_ok=True)
        hints_by_file = {
            file.name: download_file(file, args.data_dir, args.host, args.timeout) for file in files
        }
    except OSError as error:
        print_status(f"error: cannot write to {args.data_dir}: {error}")
        return 2
    except KeyboardInterrupt:
        print_status("Interrupted.")
        return 130
    if failed_names := [name for name, hints in hints_by_file.items() if hints]:
        print_status(f"error: could not download {', '.join(failed_names)}.")
        for hint in dict.fromkeys(hint for hints in hints_by_file.values() for hint in hints):
            print_status(hint)
        print_status(
            "You can also fetch the URLs above on another machine, and copy the files into "
            f"{args.data_dir}.\n"
            "Until then the scripts run on synthetic stand-ins."
        )
        return 2
    flag_hint = (
        "" if args.data_dir == MODULE_DIRECTORY else f" when run with --data_dir {args.data_dir}"
    )
    print_status(f"Done. The scripts now use the real data{flag_hint}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
