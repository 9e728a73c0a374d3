"""A model's page in Chromium. What it shows is set against the data and `contributions`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reader import LAPTOP, PHONE, numbers, share_in, tops
from sklearn.metrics import roc_auc_score
from stated import ADDS, HAPPENS, SPLINE, points_of, rows_at, run, said, shares_of, shown

from commands import QUICK, refusal, sian_plug
from helpers import AWKWARD, awkward_model, awkward_table, light, mixed_table, planted_pair
from sian_plug import SIANClassifier, SianError, SIANRegressor, load

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def rentals(tmp_path_factory):
    """Rush hours on working days, and a midday hump on the others, which `weekday` gives away."""
    rng, rows = np.random.default_rng(0), 7000
    table = pd.DataFrame({"hr": rng.integers(24, size=rows), "weekday": rng.integers(7, size=rows)})
    table["working"] = ((table.weekday < 5) & (rng.random(rows) > 0.03)).astype(int)
    table["temp"] = rng.uniform(0, 30, rows).round(1)

    def bump(at, width):
        return np.exp(-(((table.hr - at) / width) ** 2))

    shape = np.where(table.working, 3 * bump(8, 1) + 4 * bump(17, 1.5), 3 * bump(13, 3))
    table["cnt"] = (20 + 100 * shape * (0.5 + table.temp / 30) + rng.normal(0, 10, rows)).round()
    options = f"--target cnt {SPLINE} --include hr:weekday"
    train, test = table[:6000], table[6000:]
    return train, test, *run(tmp_path_factory.mktemp("rentals"), train, test, options)


def test_what_happens_is_the_data_and_what_a_term_adds_is_its_contribution(rentals, opened):
    train, _, model, path, _ = rentals
    reader, train = opened(path), train.assign(predicted=model.predict(train))
    card = reader.card("hr × working")
    happens = reader.walk(reader.plot(card, HAPPENS))
    cells = [rows_at(train, each.place) for each in happens]
    assert [each.rows for each in happens] == [len(cell) for cell in cells]
    assert sum(map(len, cells)) == len(train)
    assert said(happens, "observed") == shown([cell.cnt.mean() for cell in cells])
    assert said(happens, "predicted") == shown([cell.predicted.mean() for cell in cells])
    days_off = (each for each in happens if each.place["working"] == "0")
    assert max(days_off, key=lambda each: each["predicted"]).place["hr"] in ("12", "13", "14")

    adds = reader.walk(reader.plot(card, ADDS))
    points = points_of(train, adds)
    assert len(adds) == 48
    assert said(adds, "adds") == shown(model.contributions(points)["hr × working"])
    assert said(adds, "95% band") == shown(model.band("hr × working", points))
    assert [each.rows for each in adds] == [len(rows_at(train, each.place)) for each in adds]


def test_a_term_names_those_that_it_shares_its_effect_with(tmp_path, opened):
    rng = np.random.default_rng(0)
    a, noise, c = rng.normal(size=(3, 2000))
    X = pd.DataFrame({"a": a, "twin": a + noise / 2, "c": c})
    model = SIANRegressor(**light("spline", K=1)).fit(X, 2 * X.a - X.twin + X.c)
    model.report(tmp_path / "m.html")
    reader, parts = opened(tmp_path / "m.html"), model.contributions(X)
    overlaps = reader.card("a").locator(".overlaps")
    assert overlaps.get_by_role("link").all_inner_texts() == ["twin"]
    assert numbers(overlaps.inner_text()) == [round(parts.a.corr(parts.twin), 2)]
    assert "partly cancel" in overlaps.inner_text()
    assert reader.card("c").locator(".overlaps").count() == 0


def test_the_mouse_and_the_tab_key_read_what_is_drawn_under_them(rentals, opened):
    train, _, _, path, _ = rentals
    reader = opened(path)
    card, page = reader.card("hr × weekday"), reader.page
    means = train.groupby(["hr", "weekday"]).cnt.mean()
    # The colours grow greener with the mean.
    cells = reader.plot(card, "observed").locator(".mark-rect.role-mark path")
    fills = cells.evaluate_all("(all) => all.map((each) => each.getAttribute('fill'))")
    cells.nth(int(np.argmax([int(fill.split(",")[1]) for fill in fills]))).hover(force=True)
    assert tuple(map(int, reader.reading().place.values())) == means.idxmax()

    page.mouse.move(0, 0)
    assert not page.locator("#readout").is_visible()
    card.locator("summary").focus()
    for key in ["Tab", *["ArrowLeft"] * 24, *["ArrowUp"] * 7, *["ArrowRight"] * 8, "ArrowDown"]:
        page.keyboard.press(key)
    assert reader.reading().place == {"hr": "8", "weekday": "5"}
    assert reader.reading()["observed"] == pytest.approx(means[8, 5], rel=1e-3)

    dots = reader.plot(reader.card("hr"), HAPPENS).locator(".mark-symbol.role-mark path")
    dots.nth(int(np.argmin(tops(dots)))).hover(force=True)
    assert reader.reading().place == {"hr": str(train.groupby("hr").cnt.mean().idxmax())}


def test_the_reader_picks_a_triples_panel(rentals, opened):
    train, _, model, path, _ = rentals
    reader = opened(path)
    card = reader.card(label := "hr × working × temp")
    feature, value = card.locator("select").all()
    assert set(card.locator("h4 span").all_inner_texts()) == {f"working = {k}" for k in "01"}

    reader.choose(feature, "hr")
    assert value.locator(":checked").inner_text() in ("8", "12", "13", "14", "17")
    reader.choose(value, "8")
    adds, happens = (reader.walk(reader.plot(card, title)) for title in (ADDS, HAPPENS))
    assert {each.place["hr"] for each in adds + happens} == {"8"}
    assert said(adds, "adds") == shown(model.contributions(points_of(train, adds))[label])
    assert said(happens, "observed") == shown([rows_at(train, e.place).cnt.mean() for e in happens])

    reader.choose(feature, "temp")
    (low, high), (exact,) = map(numbers, card.locator("h4 span").all_inner_texts())
    assert low <= exact <= high


def test_the_first_screen_says_how_good_it_is_and_counts_the_terms_once(rentals, opened):
    train, test, model, path, record = rentals
    reader = opened(path)
    assert "predicts cnt, from 4 features. It was fitted on 6,000 rows" in reader.text(".lead")
    errors = [np.sqrt(record[key]["mse"]) for key in ("main_effect_metrics", "reference_metrics")]
    own = np.sqrt(np.mean((model.predict(test) - test.cnt) ** 2))
    assert numbers(reader.text("#quality"))[:4] == pytest.approx([1000, own, *errors], rel=6e-3)
    _, constant, _ = numbers(reader.text("#trust tr:last-child"))
    assert constant == pytest.approx(np.mean((test.cnt - train.cnt.mean()) ** 2), rel=1e-3)
    assert "hr × working" in reader.text("#interactions")
    first = reader.page.locator(".drivers a").first
    assert first.inner_text() == "hr" and first.bounding_box()["y"] < 500

    count = len(model.terms_)
    assert set(re.findall(r"(\d+) terms", reader.text())) == {str(count)}
    assert reader.page.locator("#index tbody tr").count() == count
    chosen = [each for each in reader.walk(reader.chart("path")) if "chosen" in each.lines[0]]
    assert {numbers(each.lines[0])[0] for each in chosen} == {count}

    deciles = reader.walk(reader.chart("deciles"))
    ordered = test.assign(predicted=model.predict(test)).sort_values("predicted")
    groups = ordered.groupby(np.arange(1000) // 100).mean()
    assert said(deciles, "observed") == pytest.approx(groups.cnt, rel=0.01)
    assert [numbers(e.lines[0])[0] for e in deciles] == pytest.approx(groups.predicted, rel=0.01)

    for bar in reader.walk(reader.chart("search"), in_rows=True):
        term = tuple(bar.lines[0].split(" × "))
        strongest = max(s for t, s in model.candidates_.items() if len(t) == len(term))
        assert numbers(bar.lines[1])[0] == round(model.candidates_[term] / strongest, 2)

    *stages, total = record["seconds"].values()
    assert list(record["seconds"])[-2:] == ["report", "total"] and total >= sum(stages)


def test_the_index_sorts_and_filters_and_the_map_leads_to_a_term(rentals, opened):
    train, _, model, path, _ = rentals
    reader, expected = opened(path), shares_of(model.contributions(train))
    page, labels = reader.page, list(expected.index)

    def listed():
        return page.locator("#index tbody tr:visible a").all_inner_texts()

    def sort_by(name):
        page.locator("#index").get_by_role("button", name=name).click()

    assert listed() == labels
    shares = list(map(share_in, page.locator("#index td[data-share]").all_inner_texts()))
    assert shares == pytest.approx(expected.to_numpy(), abs=1.01e-3)
    sort_by("share")
    assert listed() == labels[::-1]
    sort_by("term")
    assert listed() == sorted(labels)
    sort_by("evidence")
    first = model.terms_.index(tuple(listed()[0].split(" × ")))
    assert model.evidence_[first] == "confirmed" and "×" not in listed()[-1]
    sort_by("share")
    reader.choose(page.locator("#feature"), "weekday")
    assert listed() == page.locator(".term:visible .name").all_inner_texts()
    assert listed() == [label for label in labels if "weekday" in label]

    # The link to a term that the filter hides still leads to it.
    reader.chart("map").locator(".mark-rect.role-mark path").first.click(force=True)
    card = page.locator(".term:target")
    card.locator("svg").first.wait_for()
    assert card.locator(".name").inner_text() == "hr × working"


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_every_plot_is_legible_and_every_caption_names_a_place_with_rows(rentals, opened, width):
    train, _, model, path, _ = rentals
    reader = opened(path, width)
    assert reader.draw_all().count() >= 4 + 2 * len(model.terms_)
    captions = reader.page.locator(".extremes").all_inner_texts()
    places = [each for text in captions for each in re.findall(r"est at (.*?) \(", text)]
    silent = sum(model.importances_ < 1e-12)
    unsure = sum("band includes zero" in text for text in captions)
    assert len(places) == 4 * len(model.terms_) - 2 * (silent + unsure)
    assert sum("no difference" in text for text in captions) == silent
    for place in (dict(part.split(" = ") for part in each.split(", ")) for each in places):
        if " to " not in place.get("temp", " to "):
            place["temp"] = f"{float(place['temp']) - 2} to {float(place['temp']) + 2}"
        assert len(rows_at(train, place))


def test_a_few_test_rows_are_counted_and_a_tiny_class_is_not_described(tmp_path, opened):
    X, y = planted_pair()
    table = X.assign(y=np.where(X.index < 3, "rare", np.where(y > 0, "up", "down")))
    reader = opened(run(tmp_path, table[:-4], table[-4:], f"--target y {QUICK}")[1])
    assert reader.text("#quality").startswith("On 4 test rows")
    assert reader.text("#quality").endswith("these figures are rough.")
    reader.choose(reader.page.locator("#class"), "rare")
    assert "fewer than 10 training rows" in reader.text(".drivers:visible")
    assert reader.page.locator(".drivers:visible a, [data-chart=deciles]").count() == 0


def test_printing_draws_the_closed_cards_too(rentals, opened):
    page = opened(rentals[3]).page
    last = page.locator(".term").last
    assert last.get_attribute("open") is None and not last.locator("svg").count()
    count = "document.querySelectorAll('.term:last-child .role-mark path').length"
    page.evaluate(f"addEventListener('afterprint', () => window.printed = {count})")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.printed") > 5 and last.get_attribute("open") is None


def test_two_classes_read_as_odds_ratios_and_are_calibrated_by_decile(tmp_path, opened):
    X, signal = mixed_table(4000)
    is_event = np.random.default_rng(1).random(4000) < 1 / (1 + np.exp(2 - signal))
    table = X.assign(age=X.age.round(2), y=np.where(is_event, "yes", "no"))
    train, test = table[:3000], table[3000:]
    model, path, _ = run(tmp_path, train, test, f"--target y {SPLINE} --K 2")
    reader, chances = opened(path), model.predict_proba(test)[:, 1]

    assert "how likely it is that y is yes rather than no" in reader.text(".lead")
    right, commonest = np.mean(model.predict(test) == test.y), np.mean(test.y == "no")
    expected = [1000, right, commonest, roc_auc_score(test.y, chances)]
    assert numbers(reader.text("#quality"))[:4] == pytest.approx(expected, abs=6e-4)
    rates = [np.mean(train.y == "yes"), np.mean(test.y == "yes"), chances.mean()]
    assert numbers(reader.text("#trust p:has-text('fitted on')")) == shown(rates)
    top = reader.walk(reader.chart("deciles"))[-1]
    assert top["observed"] == pytest.approx(np.mean(test.y.iloc[chances.argsort()[-100:]] == "yes"))

    card = reader.card("age")
    adds, happens = (reader.walk(reader.plot(card, title)) for title in (ADDS, HAPPENS))
    points = points_of(train, adds)
    assert adds[-1].place == {"age": "(missing)"} and adds[-1].rows == train.age.isna().sum()
    assert said(adds, "multiplies by") == shown(np.exp(model.contributions(points).age))
    assert said(adds, "95% band") == shown(np.exp(model.band("age", points)))
    assert "odds ratio of y = yes" in card.text_content()
    shares = [np.mean(rows_at(train, each.place).y == "yes") for each in happens]
    assert said(happens, "observed") == shown(shares)
    reader.draw_all()


def test_the_reader_picks_one_of_six_classes(tmp_path, opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(9, size=(2700, 3)), columns=list("abc"))
    logits = np.column_stack([X.a, 8 - X.a, 1.2 * X.b, X.b * X.c / 6, 9 - X.c, 0 * X.a + 6])
    codes = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    y = pd.Series(np.array(list("uvwxyz"))[codes], name="kind")
    model = SIANClassifier(**light("spline", include=[("b", "c")])).fit(X, y)
    model.report(tmp_path / "m.html")
    reader, parts = opened(tmp_path / "m.html"), model.contributions(X)
    assert "There were no test rows" in reader.text("#summary")

    for name in "vy":
        reader.choose(reader.page.locator("#class"), name)
        shares, about = shares_of(parts.xs(name, axis=1, level=1)), reader.text(".class:visible")
        assert numbers(about)[:2] == pytest.approx([np.mean(y == name), sum(y == name)], abs=6e-4)
        assert reader.page.locator(".term .name").all_inner_texts() == list(shares.index)
        assert reader.page.locator("#index tbody a").all_inner_texts() == list(shares.index)
        assert f"kind = {name}" in reader.chart("deciles").text_content()

        card = reader.card("b × c")
        share = share_in(card.locator("[data-share]").inner_text())
        assert share == pytest.approx(shares["b × c"], abs=1e-3)
        adds = reader.walk(reader.plot(card, ADDS))
        assert said(adds, "adds") == shown(model.contributions(points_of(X, adds))["b × c", name])
        happens = reader.walk(reader.plot(card, "observed"))
        expected = [np.mean(y[rows_at(X, each.place).index] == name) for each in happens]
        assert said(happens, "observed") == shown(expected)
        assert card.locator("svg", has_text=f"kind = {name}").count() == 3


def test_counts_read_as_rates_and_relativities_with_their_dispersion(tmp_path, opened):
    rng, rows = np.random.default_rng(0), 5000
    regions = np.r_[["isle"] * 6, rng.choice(["city", "town"], rows - 6)]
    table = pd.DataFrame({"region": regions, "years": rng.uniform(0.1, 3, rows).round(2)})
    table["loss"] = np.where(rng.random(rows) < 0.8, 0, rng.integers(1000, 2000, rows))
    rate = np.where(table.region == "city", 3, 1) * rng.gamma(2, 1 / 2, rows)
    table["claims"] = rng.poisson(rate * table.years)
    train, test = table[:4000], table[4000:]
    model, path, _ = run(tmp_path, train, test, f"--target claims --exposure years {SPLINE} --K 1")
    reader, expected = opened(path), model.predict(test)

    assert "predicts claims per years" in reader.text(".lead")
    dispersion = reader.text("#trust p:has-text('dispersion')")
    pearson = np.mean((test.claims - expected) ** 2 / expected)
    assert numbers(dispersion)[0] == pytest.approx(pearson, rel=6e-3)
    assert "less certain" in dispersion

    card = reader.card("region")
    adds, happens = (reader.walk(reader.plot(card, title)) for title in (ADDS, HAPPENS))
    assert [each.place["region"] for each in happens] == ["city", "town"]
    sums = train.assign(expected=model.predict(train), rows=1).groupby("region").sum().drop("isle")
    assert said(happens, "observed") == shown(sums.claims / sums.years)
    assert said(happens, "predicted") == shown(sums.expected / sums.years)
    relativities = np.exp(model.contributions(points_of(train, adds)).region)
    assert said(adds, "multiplies by") == shown(relativities)
    assert [each.rows for each in adds] == [sums.rows.city, None, sums.rows.town]
    assert "relativity of claims per years" in card.text_content()

    card = reader.card("loss")
    for plot in (reader.plot(card, title) for title in (ADDS, HAPPENS)):
        assert plot.locator("svg text", has_text=f"{np.mean(train.loss == 0):.0%}").is_visible()
        assert plot.locator("line[stroke-width='5.2']").count() == 1

    assert "has no interaction" in reader.text("#interactions")
    assert not reader.page.locator("[data-chart=map]").count()
    reader.draw_all()


def test_a_leak_and_a_loss_to_a_constant_come_first(tmp_path, opened):
    X, y = planted_pair()
    table = X.assign(y=y, copy=y + X.d / 1000)
    test = table[600:].assign(copy=-table["copy"])
    _, path, _ = run(tmp_path, table[:600], test, f"--target y {QUICK}")
    constant, leak = opened(path).page.locator("h1 ~ p").all_inner_texts()[:2]
    assert "no better than a constant" in constant
    assert leak.startswith("Take care") and "copy" in leak


def test_run_and_report_write_the_same_page_with_users_text_as_typed(tmp_path, opened):
    X, y = awkward_table()
    code, hebrew = "'+alert(1)+'</script>", "של\x07ג"
    table = X.assign(**{y.name: y, code: X.index % 5, hebrew: X.index % 3})
    options = f"--target '{y.name}' {QUICK} --K 3"
    model, first, _ = run(tmp_path, table[:2200], table[2200:], options)
    sian_plug(f"report {tmp_path}/m.sian --out {tmp_path}/again.html")
    assert first.read_text() == (tmp_path / "again.html").read_text()
    assert max(map(len, model.terms_)) == 3

    for width in (PHONE, LAPTOP):
        reader = opened(first, width)
        reader.draw_all()
    assert reader.page.title() == reader.text("h1") == "A model of <b>$y$"
    labels = [" × ".join(term).replace("\x07", r"\x07") for term in model.terms_]
    assert sorted(reader.page.locator(".term .name").all_inner_texts()) == sorted(labels)
    drawn = set(reader.page.locator("svg text").all_text_contents())
    assert drawn >= {*AWKWARD, code, "</svg>", "_a&b", hebrew.replace("\x07", r"\x07")}
    readings = reader.walk(reader.plot(reader.card("温度"), ADDS))
    assert {each.place["温度"] for each in readings} == set(AWKWARD)


def test_names_that_every_javascript_object_has_are_drawn(tmp_path, opened):
    rng, names = np.random.default_rng(0), ["constructor", "__proto__", "toString"]
    X = pd.DataFrame({"constructor": rng.choice(names, 600), "valueOf": rng.random(600)})
    y = X.valueOf * (X.constructor == "constructor") + rng.normal(0, 0.1, 600)
    SIANRegressor(**light("spline")).fit(X, y.rename("toString")).report(tmp_path / "m.html")
    reader = opened(tmp_path / "m.html")
    assert reader.draw_all().count() >= 9
    assert set(reader.page.locator("svg text").all_text_contents()) >= {*names, "valueOf"}


def test_many_long_labels_and_large_numbers_fit_a_phone(tmp_path, opened):
    rng = np.random.default_rng(0)
    offices, trades = (rng.zipf(1.2, (3000, 2)) % [60, 20]).T
    X = pd.DataFrame({"office": [f"Northern regional office {n} of sales" for n in offices]})
    X = X.assign(trade=[f"trade {n}" for n in trades], tiny=1e6 + rng.random(3000) / 1000)
    y = offices % 3 * (trades % 2) + rng.normal(size=3000)
    model = SIANRegressor(**light("spline", include=[("office", "trade")], K=1)).fit(X, 1e7 + y)
    model.report(tmp_path / "m.html")
    reader = opened(tmp_path / "m.html", PHONE)
    reader.draw_all()
    plot = reader.plot(reader.card("office"), HAPPENS)
    happens = reader.walk(plot, in_rows=True)
    assert happens[-1].place == {"office": "(other)"}
    assert sum(each.rows for each in happens) == 3000
    first = X.office == happens[0].place["office"]
    assert happens[0]["observed"] == pytest.approx(1e7 + y[first].mean(), abs=0.01)
    labels = plot.locator(".role-axis-label text", has_text="sales").all_text_contents()
    assert len(set(labels)) == len(labels) == len(happens) - 1


@pytest.mark.parametrize("name", ["format1-node", "format2", "format2-blend", "format4", "format5"])
def test_older_models_get_a_page_without_means(name, tmp_path, opened):
    sian_plug(f"report {STORED}/{name}.sian --out {tmp_path}/m.html")
    reader, model = opened(tmp_path / "m.html"), load(STORED / f"{name}.sian")
    reader.draw_all()
    assert "saved without its rows' means" in reader.text("#index")
    assert reader.page.locator(".term", has_text=HAPPENS).count() == 0
    assert reader.page.locator(".term", has_text=ADDS).count() == len(model.terms_)


@pytest.mark.parametrize("name", ["format6", "format7", "format8", "format9", "format10-classes"])
def test_later_models_get_a_page_with_a_prediction(name, tmp_path, opened):
    load(STORED / f"{name}.sian").report(tmp_path / "m.html")
    reader = opened(tmp_path / "m.html")
    reader.draw_all()
    assert numbers(reader.text("[name=prediction]"))
    assert ("don't sum to 100%" in reader.text("#index")) == (name != "format10-classes")


def test_a_term_of_four_features_is_listed_and_its_subsets_are_drawn(tmp_path, opened):
    X = pd.DataFrame(np.random.default_rng(0).choice([-1, 1], (1500, 4)), columns=list("abcd"))
    SIANRegressor(**light(K=4)).fit(X, X.prod(axis=1)).report(tmp_path / "m.html")
    reader = opened(tmp_path / "m.html")
    assert "up to three features" in reader.card("a × b × c × d").inner_text()
    reader.draw_all()
    assert reader.page.locator(".term", has_text=ADDS).count() == 14


@pytest.mark.parametrize("rows", [8, 30])
def test_a_small_table_gets_a_page_whose_scores_are_called_rough(rows, tmp_path, opened):
    X, y = planted_pair(rows)
    SIANRegressor(**light("spline")).fit(X, y).report(tmp_path / "m.html")
    reader = opened(tmp_path / "m.html")
    reader.draw_all()
    assert "these figures are rough" in reader.text("#summary")
    assert bool(reader.page.locator(".term h4", has_text=HAPPENS).count()) == (rows > 10)


def test_a_report_replaces_no_input(tmp_path):
    saved, data = tmp_path / "m.sian", tmp_path / "t.csv"
    awkward_model()[0].save(saved)
    data.write_text("a,y\n")
    assert "overwrite an input" in refusal(f"report {saved} --out {saved}")
    command = f"run --data {data} --target y --report"
    assert "overwrite an input" in refusal(f"{command} {data}")
    assert "the same file" in refusal(f"{command} {saved} --save {saved}")
    assert "not a sian-plug model" in refusal(f"report {data} --out {tmp_path}/a")


def test_a_page_carries_the_licences_of_its_scripts_and_only_the_name_of_a_page(tmp_path):
    model = load(STORED / "format8.sian")
    model.report(tmp_path / "m.HTM")
    text = " ".join((tmp_path / "m.HTM").read_text(encoding="utf-8").split())
    for words in ("Redistributions in binary form", "Mike Bostock", "free of charge", "Esprima"):
        assert words in text
    with pytest.raises(SianError, match="an HTML page"):
        model.report(tmp_path / "m.pdf")
    assert not (tmp_path / "m.pdf").exists()
