"""A job's recent speed. It is measured in working time, so that a pause or a restart does not distort it."""

Mark = tuple[float, int, int]
"""The seconds of working time, the answers and the characters that a job had reached at some moment."""

_SECONDS_BETWEEN_MARKS = 15
_MARKS_KEPT = 5
_USUAL_GAPS = 3


def extended(
    marks: list[Mark], *, before: tuple[int, int], added: tuple[int, int], gap: float, work: float
) -> list[Mark]:
    """The marks of about the last minute, after one more batch. The last one is always the present.

    `before` and `added` are answers and characters. `gap` is the time since the job's previous batch ended,
    and `work` is what this batch's stages took. A gap far longer than both its work and the usual gap was
    a stop, and only its beginning counts.
    """
    if not marks or marks[-1][1:] != before:
        marks = [(0.0, *before)]
    # The latest marks count too, so that a job which has really slowed down soon shows it.
    usual = max(_seconds_a_character(marks), _seconds_a_character(marks[-2:])) * added[1]
    stopped = gap > max(_USUAL_GAPS * usual, 2 * work)
    counted = max(_USUAL_GAPS * usual, work) if stopped else max(gap, 0)
    present = (marks[-1][0] + counted, before[0] + added[0], before[1] + added[1])
    if not stopped and len(marks) > 1 and marks[-1][0] - marks[-2][0] < _SECONDS_BETWEEN_MARKS:
        marks = marks[:-1]
    return [*marks, present][-_MARKS_KEPT:]


def _seconds_a_character(marks: list[Mark]) -> float:
    seconds, _, characters = span(marks)
    return seconds / characters if characters else 0.0


def span(marks: list[Mark]) -> Mark:
    """The seconds, answers and characters from the first mark to the last."""
    first, last = marks[0], marks[-1]
    return last[0] - first[0], last[1] - first[1], last[2] - first[2]
