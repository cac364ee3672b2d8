"""The re-rankers, straight from their definitions, on one list and a dense matrix."""

import numpy as np

from tests.twins import plain_ild


def greedy(count, n, worth, first=()):
    picks = list(first)
    while len(picks) < min(n, count):
        left = [a for a in range(count) if a not in picks]
        picks.append(left[int(np.argmax(np.round(worth(left, picks), 11)))])
    return picks


def unit(scores, n):
    return (scores - min(scores.min(), 0))[:n].mean() or 1


def scaled(scores, n, scale=None):
    return (scores - min(scores.min(), 0)) / (scale or unit(scores, n))


def msd(scores, distance, strength, n, scale=None):
    r, d = scaled(scores, n, scale), np.nan_to_num(distance)
    picks = greedy(len(r), n, lambda left, picks: r[left] + strength * d[left][:, picks].sum(1))
    plain = list(range(len(picks)))
    less = np.nan_to_num(plain_ild(picks, distance), nan=-1) < plain_ild(plain, distance) - 1e-12
    return plain if less else picks


def mmr(scores, distance, strength, n):
    def z(values):
        return (values - values.mean()) / values.std() if values.std() > 1e-9 else 0 * values

    def worth(left, picks):
        apart = np.nan_to_num(distance)[left][:, picks].mean(axis=1)
        return (1 - strength) * z(scores[left]) + strength * z(apart)

    return greedy(len(scores), n, worth, [0])


def mmr_max(scores, distance, strength, n):
    r, d = scaled(scores, n), np.nan_to_num(distance)

    def worth(left, picks):
        tagged = [p for p in picks if not np.isnan(distance[p, p])]
        return (1 - strength) * r[left] + strength * (d[left][:, tagged].min(1) if tagged else 0)

    return greedy(len(r), n, worth, [0])


def dpp(scores, distance, strength, n, jitter=0.1):
    r, untagged = scaled(scores, n), np.isnan(distance.diagonal())
    kernel = (1 - jitter) * np.nan_to_num(1 - distance) + jitter * np.eye(len(r))
    assert np.allclose(kernel.diagonal()[untagged], jitter)

    def worth(left, picks):
        volume = [np.linalg.slogdet(kernel[np.ix_([*picks, a], [*picks, a])])[1] for a in left]
        return (1 - strength) * r[left] + strength * np.array(volume)

    return greedy(len(r), n, worth, [0])


def xquad(scores, shares, profile, strength, n):
    r = scaled(scores, n) / scaled(scores, n)[0]

    def worth(left, picks):
        unmet = np.prod(1 - r[picks, None] * shares[picks], axis=0)
        return (1 - strength) * r[left] + strength * r[left] * (shares[left] @ (profile * unmet))

    return greedy(len(r), n, worth)


def calibrated(scores, shares, profile, strength, n, smoothing=0.01):
    r, wanted = scaled(scores, n), profile > 0

    def divergence(picks, candidate):
        places = shares[picks].any(axis=1).sum() + 1
        mix = (1 - smoothing) * shares[[*picks, candidate]].sum(0) / places + smoothing * profile
        return profile[wanted] @ np.log(profile[wanted] / mix[wanted])

    def worth(left, picks):
        return [(1 - strength) * r[a] - strength * divergence(picks, a) for a in left]

    return greedy(len(r), n, worth)


def msd_for_the_top(r, distance, strength, n, gain_of):
    d, top = np.nan_to_num(distance), int(gain_of.partition("@")[2])

    def worth(left, picks):
        apart = d[left][:, picks].sum(1)
        if gain_of.startswith("eild"):
            return r[left] + strength * top / 2 * apart / max(len(picks), 1)
        return r[left] + strength * apart * (len(picks) < top)

    picks = greedy(len(r), n, worth)
    plain = list(range(len(picks)))
    new = np.nan_to_num(plain_ild(picks[:top], distance), nan=-1)
    return plain if new < plain_ild(plain[:top], distance) - 1e-12 else picks
