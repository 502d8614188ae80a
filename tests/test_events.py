from mixrformer import events
from mixrformer.cli.terminal import showing_events


def work():
    for _ in events.progress("ab", "Reading", 2):
        events.message("one\x1b")
    events.listing([str(number) for number in range(12)], "in the report")


def test_a_subscriber_hears_all_and_nothing_else_prints(capsys):
    heard = []
    with events.subscribed(heard.append):
        work()
    work()
    kinds = ["Started", *["Message", "Advanced"] * 2, "Ended", "Listing"]
    assert [type(event).__name__ for event in heard] == kinds
    assert len(heard[-1].lines) == 12
    assert capsys.readouterr().out == ""


def test_a_terminal_gets_a_bar_and_the_start_of_a_list(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with showing_events():
        work()
    shown = capsys.readouterr().out
    for part in ("Reading", "0/2", "one?", "  9\n  ... and 2 more, in the report"):
        assert part in shown
