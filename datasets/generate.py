"""Writes the synthetic datasets: python datasets/generate.py [DIRECTORY]

They imitate the columns, ranges and approximate correlations of the real files. No row is real.
"""

import argparse
import gzip
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

LabelledTable = tuple[list[str], NDArray[np.float64]]  # the column names and the values


def generate_admissions(rng: RandomState) -> LabelledTable:
    """Generate 500 applicants, whose scores depend on one general and two specific factors."""
    n = 500
    general_factor, test_factor, letter_factor = rng.randn(3, n)

    def sample_score(
        general_loading: float, test_loading: float = 0, letter_loading: float = 0
    ) -> NDArray[np.float64]:
        """Sample standard normal scores with these loadings on the three latent factors."""
        noise_scale = np.sqrt(1 - general_loading**2 - test_loading**2 - letter_loading**2)
        return np.asarray(
            general_loading * general_factor
            + test_loading * test_factor
            + letter_loading * letter_factor
            + noise_scale * rng.randn(n)
        )

    gre = np.clip(np.round(316.5 + 11.6 * sample_score(0.88, test_loading=0.3)), 290, 340)
    toefl = np.clip(np.round(107.2 + 6.2 * sample_score(0.87, test_loading=0.22)), 92, 120)
    rating = np.clip(np.round(3.1 + 1.2 * sample_score(0.77, letter_loading=0.38)), 1, 5)
    sop = np.clip(np.round(6.8 + 2.05 * sample_score(0.75, letter_loading=0.48)) / 2, 1, 5)
    lor = np.clip(np.round(7.0 + 1.9 * sample_score(0.68, letter_loading=0.36)) / 2, 1, 5)
    cgpa = np.clip(np.round(8.58 + 0.61 * sample_score(0.95), 2), 6.8, 9.92)
    research = (sample_score(0.68, test_loading=0.15) > -0.15).astype(float)
    X = np.column_stack([gre, toefl, rating, sop, lor, cgpa, research])
    chance = 0.727 + (X - X.mean(axis=0)) @ [0.0019, 0.0028, 0.006, 0.002, 0.017, 0.118, 0.024]
    # As in the real data, the noise is larger for weak applicants, and is negatively skewed.
    chance += (1 - rng.gamma(2, 0.5, n)) * 0.085 * np.clip(1 - 0.35 * general_factor, 0.25, None)
    names = ["Serial No.", "GRE Score", "TOEFL Score", "University Rating", "SOP", "LOR", "CGPA"]
    table = np.column_stack([np.arange(1, n + 1), X, np.clip(chance.round(2), 0.34, 0.97)])
    return [*names, "Research", "Chance of Admit"], table


def generate_susy(rng: RandomState) -> LabelledTable:
    """Generate 100,000 collisions. Signal events have more energy, and lepton eta nearer 0."""
    n = 100_000
    is_signal = rng.rand(n) < 0.46

    def select_by_class(background_value: float, signal_value: float) -> NDArray[np.float64]:
        return np.where(is_signal, signal_value, background_value)

    def sample_correlated_pair(
        correlation: NDArray[np.float64],
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        first, noise = rng.randn(2, n)
        return first, correlation * first + np.sqrt(1 - correlation**2) * noise

    def sample_opposite_angle(
        angle: NDArray[np.float64], noise_scale: float
    ) -> NDArray[np.float64]:
        """Sample angles near the opposite of `angle`, in units of pi."""
        return (angle + noise_scale * rng.randn(n)) % 2 - 1

    latent_pt1, latent_pt2 = sample_correlated_pair(select_by_class(0.82, 0.62))
    pt1 = 0.25 + np.exp(select_by_class(-0.92, -0.2) + select_by_class(0.66, 0.68) * latent_pt1)
    pt2 = 0.42 + np.exp(
        select_by_class(-1.2, -0.85) + select_by_class(0.95, 0.92) * latent_pt2
    ).clip(0, 9)
    missing_energy = np.where(is_signal, rng.gamma(1.8, 0.78, n), rng.gamma(3.3, 0.19, n))
    missing_energy = (missing_energy * np.exp(select_by_class(0.07, 0.16) * latent_pt1)).clip(0, 10)
    eta1, eta2 = (
        2.1 * np.tanh(select_by_class(0.7, 0.48) * z)
        for z in sample_correlated_pair(select_by_class(0.44, 0.38))
    )
    phi1 = rng.uniform(-1, 1, n)
    phi2, phi3 = sample_opposite_angle(phi1, 0.41), sample_opposite_angle(phi1, 0.48)
    X = [pt1.clip(0, 11), eta1, 1.734 * phi1, pt2, eta2, 1.734 * phi2, missing_energy, 1.734 * phi3]
    names = [f"lepton {i} {name}" for i in (1, 2) for name in ("pT", "eta", "phi")]
    table = np.column_stack([*X, is_signal]).astype(float).round(3)
    return [*names, "missing energy", "missing energy phi", "signal"], table


def generate_problem1(rng: RandomState) -> LabelledTable:
    """Generate samples of a polynomial of degree 7 with noise."""
    x = rng.uniform(-50, 50, 500).round(4)
    y = -4.0 * np.prod([x - root for root in (-27, -18, -6, 2, 11, 19, 26)], axis=0)
    return ["x", "y"], np.column_stack([x, (y + 4.5e10 * rng.randn(500)).round(-6)])


def generate_problem2(rng: RandomState) -> LabelledTable:
    """Generate 100 features that explain very little of the target."""
    X = rng.uniform(-1.75, 1.75, (400, 100)).round(3)
    y = X @ (0.17 * rng.randn(100)) + 11 * rng.randn(400)
    return [*(f"x{j + 1}" for j in range(100)), "y"], np.column_stack([X, y.round(3)])


def generate_dataset4(rng: RandomState) -> LabelledTable:
    """Generate points along a line, and along a parabola that almost touches it."""
    x, label = rng.rand(200), np.repeat([0.0, 1.0], 100)
    height = np.where(label == 1, 4 * (x - 0.5) ** 2, 0.66 - 2 * x) + rng.uniform(-0.04, 0.04, 200)
    return ["x1", "x2", "ones", "y"], np.column_stack([x, height, np.ones(200), label]).round(5)


# The generator function and its seed, by file name.
GENERATORS: dict[str, tuple[Callable[[RandomState], LabelledTable], int]] = {
    "synthetic_admissions.csv": (generate_admissions, 1),
    "synthetic_susy.csv.gz": (generate_susy, 2),
    "synthetic_problem1.csv": (generate_problem1, 3),
    "synthetic_problem2.csv": (generate_problem2, 4),
    "synthetic_dataset4.csv": (generate_dataset4, 5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", nargs="?", type=Path, default=Path(__file__).parent)
    output_directory = parser.parse_args().output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    for file_name, (generate_table, seed) in GENERATORS.items():
        names, table = generate_table(RandomState(seed))
        buffer = io.BytesIO()
        np.savetxt(buffer, table + 0.0, "%.10g", ",", header=",".join(names), comments="")
        content = buffer.getvalue()
        (output_directory / file_name).write_bytes(
            gzip.compress(content, mtime=0) if "gz" in file_name else content
        )
        print(f"Wrote {output_directory / file_name}")


if __name__ == "__main__":
    main()
