import { command, has, lacks, lists, project, py } from "../task.ts";

const files = {
  Makefile: "test:\n\tpython3 -m unittest\n",
  "requirements.txt": "requests==2.31.0\npyyaml==6.0.1\n",
  "settings.ini":
    "[server]\nhost = localhost\nport = 8000\ntimeout = 30\n\n[database]\nhost = localhost\nport = 5432\nname = weather\n",
  "stations.yaml": `# Where readings come from.
defaults:
  interval: 60
  unit: celsius
  retries: 3
stations:
  harbour:
    altitude: 2
    interval: 30
    enabled: true
  airport:
    altitude: 41
    interval: 120
    enabled: true
  summit:
    altitude: 1840
    interval: 300
    enabled: false
alerts:
  email: ops@example.com
  frost_below: 0
  storm_above: 90
`,
  "units.py": `def to_fahrenheit(celsius):
    return celsius * 9 / 5 + 32


def kmh(metres_per_second):
    return metres_per_second * 3.6
`,
  "stats.py": `"""Summaries of a day's readings."""


def mean(values):
    """The average of the values."""
    return sum(values) / len(values)


def spread(values):
    return max(values) - min(values)


def frost_hours(readings):
    count = 0
    for reading in readings:
        if reading < 0:
            count += 1
    return count


def last_readings(readings, n):
    return readings[-n:]
`,
  "report.py": `from stats import mean
from units import kmh


def summary(temperatures, wind):
    print("DEBUG", temperatures)
    return f"{mean(temperatures):.1f} C, {kmh(wind):.0f} km/h"
`,
  "test_stats.py": `import unittest

from stats import frost_hours, mean, spread


class StatsTest(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(mean([1, 2]), 1.5)

    def test_spread(self):
        self.assertEqual(spread([3, 9, 5]), 6)

    def test_frost(self):
        self.assertEqual(frost_hours([-2, -1, 4]), 2)
`,
};

const { change, bug, question } = project(
  "weather",
  "tuning",
  files,
  command("python3 -m unittest"),
  py("import report\nassert report.summary([2], 10) == '2.0 C, 36 km/h'"),
);

export default [
  change("value", "Set the database port to 6432 in settings.ini.", [["settings.ini", "5432", "6432"]]),
  change("value", "In stations.yaml, change the airport's interval to 45.", [["stations.yaml", "120", "45"]]),
  change("value", "Enable the summit station.", [["stations.yaml", "false", "true"]]),
  change(
    "entry",
    "Add numpy==1.26.4 to requirements.txt.",
    [["requirements.txt", "6.0.1\n", "6.0.1\nnumpy==1.26.4\n"]],
    lists("requirements.txt", "requests==2.31.0", "pyyaml==6.0.1", "numpy==1.26.4"),
  ),
  change(
    "function",
    "Add a function to_celsius(fahrenheit) to units.py.",
    [["units.py", "def kmh", "def to_celsius(f):\n    return (f - 32) * 5 / 9\n\n\ndef kmh"]],
    py("from units import *\nassert round(to_celsius(212)) == 100 and to_fahrenheit(0) == 32"),
  ),
  change(
    "function",
    "Write a function median(values) in stats.py.",
    [["stats.py", "def spread", "from statistics import median\n\n\ndef spread"]],
    py("from stats import *\nassert median([5, 1, 3]) == 3 and median([1, 2, 3, 10]) == 2.5"),
  ),
  change(
    "behaviour",
    "mean crashes on an empty list. Make it return 0 in that case.",
    [["stats.py", "len(values)", "len(values) if values else 0"]],
    py("from stats import *\nassert mean([]) == 0"),
  ),
  change("rename", "Rename the function kmh to to_kmh in units.py and report.py.", [
    ["units.py", "kmh", "to_kmh"],
    ["report.py", "kmh", "to_kmh"],
  ]),
  change("removal", "Delete the debug print in report.py.", [["report.py", '    print("DEBUG", temperatures)\n', ""]]),
  change(
    "text",
    "Add a docstring to spread.",
    [["stats.py", "def spread(values):\n", 'def spread(values):\n    """The range."""\n']],
    py("from stats import *\nassert spread.__doc__ and mean.__doc__"),
  ),
  change(
    "new file",
    "Create pressure.py with a function to_bar(pascal) that divides by 100000.",
    [["pressure.py", "def to_bar(p):\n    return p / 100000\n"]],
    py("from pressure import *\nassert to_bar(200000) == 2"),
  ),
  change(
    "test",
    "Add a test for last_readings to test_stats.py.",
    [
      ["test_stats.py", "mean, spread", "last_readings, mean, spread"],
      [
        "test_stats.py",
        "    def test_frost",
        "    def test_last(self):\n        self.assertEqual(last_readings([1, 2], 1), [2])\n\n    def test_frost",
      ],
    ],
    has("test_stats.py", /last_readings\(/),
    command("python3 -m unittest 2>&1 | grep -Eq 'Ran [4-9]'"),
  ),
  bug(
    "failing test",
    "test_mean is failing, please fix it.",
    ["stats.py", "/ len", "// len"],
    py("from stats import *\nassert mean([1, 4]) == 2.5"),
  ),
  bug(
    "failing test",
    "Get the tests passing.",
    ["stats.py", "count += 1", "count = 1"],
    py("from stats import *\nassert frost_hours([-1, -1, -1]) == 3"),
  ),
  bug(
    "bug",
    "to_fahrenheit(100) gives 148 instead of 212. Fix it.",
    ["units.py", "+ 32", "- 32"],
    py("from units import *\nassert to_fahrenheit(10) == 50"),
    lacks("units.py", /- 32/),
  ),
  question("What is the altitude of the summit station?", "1840", /1,?840/),
  question("What does frost_hours count?", "Readings below zero.", /below (0|zero|freez)|less than (0|zero)|negative/i),
];
