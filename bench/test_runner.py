"""Shows that the benchmark fails when it should, and that its verdicts point the right way."""

import unittest
from xml.etree import ElementTree

import chart
import inputs
import listed_calls
import measures
import report
from agreement import Agreement, leaves
from call_table import Timing
from calls import CALLS, flat, linear
from entrant import BenchmarkError, Entrant
from libraries import OURS, PARSER
from rows import Row
from run import run_rows
from shapes import shapes
from targets import at_most, faster, within


class RunnerTest(unittest.TestCase):
    def test_inputs_have_the_stated_number_of_leaves(self):
        for count in (60, 10_000):
            self.assertEqual(len(list(leaves(inputs.services(count).answers["load"]))), count)

    def test_a_wrong_missing_or_extra_value_fails(self):
        entrant = Entrant(OURS["go"], "load", inputs.Input((), "", {"load": {"a": {"b": 1}, "c": [True]}}))
        Agreement().check(entrant, {"A": {"b": 1.0}, "c": [True], "d": None})
        for wrong in ({"a": {"b": 2}}, {"a": {"b": "1"}}, {"c": [1]}, {"c": []}, {"d": 0}):
            with self.subTest(wrong), self.assertRaises(BenchmarkError):
                Agreement().check(entrant, {"a": {"b": 1}, "c": [True]} | wrong)

    def test_without_an_answer_the_libraries_must_agree(self):
        agreement, entrant = Agreement(), Entrant(OURS["go"], "load", inputs.Input((), ""))
        agreement.check(entrant, {"a": 1})
        with self.assertRaises(BenchmarkError):
            agreement.check(entrant, {"a": 2})

    def test_a_share_must_lie_in_its_range(self):
        entrant = Entrant(OURS["go"], "enabled", inputs.rollout(10_000))
        Agreement().check(entrant, 3050)
        for wrong in (0, 2700, 10_000):
            with self.subTest(wrong), self.assertRaises(BenchmarkError):
                Agreement().check(entrant, wrong)

    def test_a_failure_costs_its_row_alone(self):
        def no_server(shrink):
            raise FileNotFoundError("etcd")

        @measures.measure("count", rounds=1)
        def quotient(entrant, effort, check):
            yield lambda: 6 / int(entrant.work)

        def row(work, **more):
            return Row("row", "Row", quotient, [Entrant(OURS["go"], work, inputs.Input((), ""))], [], **more)

        results = list(run_rows([row("0"), row("1", fixture=no_server), row("2")], measures.QUICK))
        lines = [line for result in results for line in report.table_lines(result)]
        self.assertEqual([(line[1], line[5]) for line in lines], [("", "**failed**"), ("", "**failed**"), ("3", "")])
        self.assertIn("2 of 3 rows failed", report.summary(results))

    def test_the_summary_shows_a_miss_against_the_fastest_peer(self):
        entrants, targets = [Entrant(OURS["go"], "load", inputs.Input((), ""))], [faster(1, ignoring=PARSER.label)]
        row = Row("load/large", "Load", measures.warm_time, entrants, targets)
        results = [report.Result(row, {"ours": [4.0], "slow": [8.0], "a & b": [2.0], PARSER.label: [1.0]})]
        self.assertEqual(report.missed_lines(results), [["Go", "Load", "0.5x as fast as a & b", "≥ 1x"]])
        drawn = ElementTree.fromstring(chart.draw({"Load": report.bars(results, "load/large")}))
        self.assertIn("0.5x a & b", list(drawn.itertext()))
        bar = drawn.find("{*}rect").attrib
        self.assertEqual((int(bar["x"]), int(bar["width"])), (chart.LEVEL - chart.DOUBLING, chart.DOUBLING))

    def test_each_call_has_an_answer(self):
        self.assertEqual({f"call:{call.name}" for call in CALLS}, set(shapes(100).answers))

    def test_a_listed_call_must_be_timed_or_excused(self):
        types = {"Config": ["load(env)", "reset", "close", "fork"], "EnvSource": ["new(env)"]}
        listing = {"functions": ["VERSION", "navigate", "wander"], "types": types}
        self.assertEqual(listed_calls.untimed(listing), ["Config.fork", "wander"])

    def test_a_cell_marks_growth_and_lag(self):
        seconds = {"rust": (1e-6, 2e-6), "go": (1e-6, 1e-4), "node": (1e-6, 1e-3)}
        for call, cells in (
            (flat("call"), ["1 µs → 2 µs", "**1 µs → 100 µs (100x)** †", "**1 µs → 1 ms (1,000x)** †"]),
            (linear("call"), ["1 µs → 2 µs", "1 µs → 100 µs †", "**1 µs → 1 ms (1,000x)** †"]),
        ):
            self.assertEqual(list(map(Timing(call, seconds).cell, seconds)), cells)

    def test_verdicts(self):
        samples = {"ours": [2.0, 2.0, 2.0], "slow": [20.0, 20.0, 20.0], "fast": [3.0, 4.0, 5.0]}
        for target, verdict in (
            (faster(5, "slow"), "met"),
            (faster(5), "**missed**"),
            (faster(5, ignoring="fast"), "met"),
            (faster(2), "met, narrowly"),
            (within(0.1, of="slow"), "met"),
            (within(0.1, of="fast"), "**missed**"),
            (at_most(1), "**missed**"),
            (at_most(1, above="fast"), "met"),
        ):
            self.assertEqual(target(samples, "seconds").verdict, verdict)
