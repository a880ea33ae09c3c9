import { command, has, project, py } from "../task.ts";

const files = {
  Makefile: "test:\n\tpython3 -m unittest discover -s tests -t .\n",
  "pyproject.toml":
    '[project]\nname = "lending"\nversion = "2.3.0"\nrequires-python = ">=3.9"\n\n[tool.black]\nline-length = 88\n',
  "lending/__init__.py": "",
  "lending/settings.py": 'LOAN_DAYS = 21\nMAX_BOOKS = 5\nFINE_PER_DAY = 0.25\nBRANCH = "Central"\n',
  "lending/fines.py": `import os

from lending.settings import FINE_PER_DAY, LOAN_DAYS


def days_late(days_out):
    return max(0, days_out - LOAN_DAYS)


def calc_fine(days_out):
    return days_late(days_out) * FINE_PER_DAY
`,
  "lending/members.py": `from lending.fines import calc_fine
from lending.settings import MAX_BOOKS


class Member:
    """Someone with a library card."""

    def __init__(self, name):
        self.name = name
        self.books = []

    def can_borrow(self):
        return len(self.books) < MAX_BOOKS

    def borrow(self, title):
        self.books.append(title)

    def give_back(self, title, days_out):
        self.books.remove(title)
        return calc_fine(days_out)

    def greeting(self):
        return "Hello, " + self.name
`,
  "lending/search.py": `def find_by_author(books, author):
    return [book for book in books if book["author"] == author]


def newest(books):
    return max(books, key=lambda book: book["year"])
`,
  "tests/__init__.py": "",
  "tests/test_lending.py": `import unittest

from lending.fines import days_late
from lending.search import newest
from lending.settings import LOAN_DAYS


class LendingTest(unittest.TestCase):
    def test_on_time(self):
        self.assertEqual(days_late(LOAN_DAYS - 3), 0)

    def test_newest(self):
        self.assertEqual(newest([{"year": 1990}, {"year": 2005}]), {"year": 2005})
`,
};

const [FINES, MEMBERS, SEARCH, SETTINGS] = ["fines", "members", "search", "settings"].map(
  (name) => `lending/${name}.py`,
);
const member = (script) => py(`from lending.members import Member\nm = Member("Ada")\n${script}`);
const { change, bug, question } = project(
  "lending",
  "report",
  files,
  command("python3 -m unittest discover -s tests -t ."),
  member("m.borrow('a')\nassert m.give_back('a', 1) == 0"),
);

export default [
  change("value", "Change LOAN_DAYS to 28.", [[SETTINGS, "21", "28"]]),
  change("value", "Set black's line length to 100.", [["pyproject.toml", "88", "100"]]),
  change("value", "Members may now have 8 books at most. Update the setting.", [[SETTINGS, "= 5", "= 8"]]),
  change("text", 'The greeting should say "Welcome back, " instead of "Hello, ".', [
    [MEMBERS, "Hello, ", "Welcome back, "],
  ]),
  change(
    "entry",
    "Add a constant MAX_RENEWALS with the value 2 to lending/settings.py.",
    [[SETTINGS, "BRANCH", "MAX_RENEWALS = 2\nBRANCH"]],
    py("from lending.settings import *\nassert (MAX_RENEWALS, MAX_BOOKS, BRANCH) == (2, 5, 'Central')"),
  ),
  change(
    "function",
    'Add a function titles(books) to lending/search.py that returns the books\' "title" values, sorted.',
    [[SEARCH, "def newest", "def titles(b):\n    return sorted(x['title'] for x in b)\n\n\ndef newest"]],
    py(
      "from lending.search import *\nassert titles([{'title': 'b'}, {'title': 'a'}]) == ['a', 'b'] and find_by_author",
    ),
  ),
  change(
    "function",
    "Give Member a method book_count that returns how many books the member has.",
    [[MEMBERS, "    def greeting", "    def book_count(self):\n        return len(self.books)\n\n    def greeting"]],
    member("m.borrow('x')\nassert m.book_count() == 1 and m.greeting()"),
  ),
  change(
    "behaviour",
    "Make borrow raise a ValueError if the member cannot borrow any more books.",
    [
      [
        MEMBERS,
        "        self.books.append",
        "        if not self.can_borrow():\n            raise ValueError\n        self.books.append",
      ],
    ],
    member("for n in range(5): m.borrow(n)\nraises(ValueError, m.borrow, 6)"),
  ),
  change(
    "behaviour",
    "find_by_author should ignore case.",
    [[SEARCH, '["author"] == author', '["author"].lower() == author.lower()']],
    py(
      "from lending.search import *\nassert len(find_by_author([{'author': 'Woolf'}, {'author': 'X'}], 'wOOLF')) == 1",
    ),
  ),
  change(
    "behaviour",
    "Cap the fine at 10 in calc_fine.",
    [[FINES, "days_late(days_out) * FINE_PER_DAY", "min(10, days_late(days_out) * FINE_PER_DAY)"]],
    py("from lending.fines import *\nassert calc_fine(900) == 10 and calc_fine(25) == 1"),
  ),
  change("rename", "calc_fine is a poor name. Call it fine_for in both files.", [
    [FINES, "calc_fine", "fine_for"],
    [MEMBERS, "calc_fine", "fine_for"],
  ]),
  change("removal", "Remove the unused import from lending/fines.py.", [[FINES, "import os\n\n", ""]]),
  change(
    "new file",
    "Create lending/isbn.py with a function clean(isbn) that removes hyphens and spaces.",
    [["lending/isbn.py", "def clean(i):\n    return i.replace('-', '').replace(' ', '')\n"]],
    py("from lending.isbn import clean\nassert clean('9-78 0') == '9780'"),
  ),
  bug("failing test", "test_newest fails. Fix it.", [SEARCH, "max(", "min("], has(SEARCH, /def find_by_author/)),
  bug(
    "failing test",
    "The test suite is red. Make it pass.",
    [FINES, "max(0, days_out - LOAN_DAYS)", "days_out - LOAN_DAYS"],
    py("from lending.fines import *\nassert days_late(25) == 4"),
  ),
  bug(
    "bug",
    "can_borrow still returns True when a member already has MAX_BOOKS books. Fix this.",
    [MEMBERS, "< MAX", "<= MAX"],
    member("m.books = [1] * 5\nassert not m.can_borrow()\nm.books.pop()\nassert m.can_borrow()"),
  ),
  question("What is the fine per day?", "0.25", /0\.25|25 cents/),
  question("Which method calls calc_fine?", "give_back", /give_back/),
];
