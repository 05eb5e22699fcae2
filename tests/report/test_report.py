"""report.html, in a real browser."""

import pytest
from helpers import matrix_of, planted

import cknseq
from cknseq.formats.meme import format_meme


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_and_needs_nothing_else(width, browser, discovered):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((discovered / "report.html").as_uri())
    assert (requests, complaints) == ([page.url], [])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#motif_1 .logo").count() == 4
    boxes = [
        use.bounding_box() for use in page.locator("#motif_1 .logo").first.locator("use").all()
    ]
    assert max(box["height"] for box in boxes) > 30
    assert page.locator("#model .chart").count() == 3
    assert "dinucleotide shuffles" in page.locator("#model .chart").first.text_content()
    assert "CTCF" in page.locator("#answer").inner_text()
    assert "motif_1" in page.locator("#known tr").nth(1).inner_text()


def test_a_download_is_the_motif(browser, discovered):
    page = browser.new_page()
    page.goto((discovered / "report.html").as_uri())
    with page.expect_download() as download:
        page.locator("#motif_2").get_by_text("Download matrix").click()
    (motif,) = cknseq.read_motifs(download.value.path())
    expected = cknseq.read_motifs(discovered / "motifs.meme")[1]
    assert (motif.probabilities == expected.probabilities).all()


def test_names_stay_text(browser, rng, tmp_path):
    name, word = '<b id="injected">&amp;</b>', "TGACGCAATC"
    (tmp_path / "db").write_text(format_meme([cknseq.Motif("id", matrix_of(word, 0.05), name)]))
    sequences = planted(rng, 200, {word: 1})
    cknseq.discover(
        sequences, tmp_path, name=name, command=name, database=tmp_path / "db", filters=16
    )
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#injected").count() == 0
    for selector in ("h1", "#answer", "#known", "#motif_1 h3", "pre"):
        assert name in page.locator(selector).inner_text()
