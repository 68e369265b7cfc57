import asyncio

from creor.sessions.live_log import LiveLog


def pieces_shown_for(texts):
    pieces = []

    async def add_all():
        log = LiveLog(pieces.append)
        for text in texts:
            log.add(text)
        log.flush()

    asyncio.run(add_all())
    return pieces


def test_a_burst_of_output_is_shown_as_one_piece():
    assert pieces_shown_for(["a", "b", "c"]) == ["abc"]


def test_a_flood_is_cut_to_its_end_behind_a_mark():
    [piece] = pieces_shown_for(["x" * 9_000] * 100 + ["end"])
    assert piece == "\n…\n" + "x" * 19_994 + "end"
