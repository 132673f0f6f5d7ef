from search import search

NOTES = ["Buy more tea", "tea with Ada", "Call the bank", "green tea is out"]


def test_finds_a_word():
    assert search(NOTES, "bank") == ["Call the bank"]


def test_needs_every_word():
    assert search(NOTES, "tea out") == ["green tea is out"]


def test_notes_that_start_with_the_word_come_first():
    assert search(NOTES, "tea")[0] == "tea with Ada"


def test_finds_a_name():
    assert search(NOTES, "Ada") == ["tea with Ada"]


def test_ignores_case():
    assert search(NOTES, "BANK") == ["Call the bank"]


def test_empty_query_finds_nothing():
    assert search(NOTES, "") == []
