import os

from desktop import Desktop, wait_for

SOURCE = "\ufeffimport triton\r\n# größe\r\n"


def test_edits_survive_a_kill_and_are_saved_as_the_file_was(tmp_path):
    source = tmp_path / "k.py"
    source.write_bytes(SOURCE.encode())
    journals = tmp_path / "home/data/unsaved"
    with Desktop(tmp_path / "home") as desktop:
        first = desktop.open(os.environ["TILESCOPE"], source)
        desktop.xdotool("key", "ctrl+End")
        desktop.xdotool("type", "# not saved yet")
        wait_for(lambda: any("not saved yet" in each.read_text() for each in journals.glob("*.json")), "the journal")
        first.kill()
        first.wait()
        assert source.read_bytes() == SOURCE.encode()

        second = desktop.open(os.environ["TILESCOPE"], source)
        assert desktop.has_unsaved_edits()
        desktop.xdotool("key", "ctrl+s", "ctrl+q")
        assert second.wait(120) == 0
    assert source.read_bytes() == (SOURCE + "# not saved yet").encode()
    assert not list(journals.iterdir())
