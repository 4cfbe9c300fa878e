"""A knock-out tournament, which keeps track of the lowest of some scores as they change."""

from typing import NamedTuple

import numpy as np

from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import allocating, in_place, inlined


class Tournament(NamedTuple):
    """Match `m` is between the winners of matches `2m` and `2m + 1`. The players come last."""

    scores: Array  # (players,)
    winners: Array  # (2 * players + 2,)


@allocating
def new_tournament(players: int) -> Tournament:
    return Tournament(np.empty(players), np.empty(2 * players + 2, np.int64))


@in_place
def play_all(tournament: Tournament) -> None:
    """Once every score is filled in."""
    players = len(tournament.scores)
    for player in range(players):
        tournament.winners[players + player] = player
    for match in range(players - 1, 0, -1):
        _play(tournament, match)


@inlined
def lowest(tournament: Tournament) -> int:
    return tournament.winners[1]


@inlined
def change_score(tournament: Tournament, player: int, score: float) -> None:
    tournament.scores[player] = score
    match = (len(tournament.scores) + player) >> 1
    while match:
        before = tournament.winners[match]
        _play(tournament, match)
        if tournament.winners[match] == before and before != player:
            break
        match >>= 1


@inlined
def _play(tournament: Tournament, match: int) -> None:
    scores, winners = tournament
    first, second = winners[2 * match], winners[2 * match + 1]
    winners[match] = second if scores[second] < scores[first] else first
