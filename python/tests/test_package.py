"""Run by `cargo xtask test`, with the Python of a fresh venv that has the built wheel and IPython."""

import ctypes
import dataclasses
import doctest
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import whyfail

ROOT = Path(__file__).resolve().parents[2]
GLIBC = ROOT / "examples" / "glibc.log"
os.environ["LC_ALL"] = "C.UTF-8"


def ids(report):
    return [finding.id for finding in report.findings]


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def broken(self, name, *options):
        """Really builds a file that needs a library which is gone."""
        (self.folder / "mesh.c").write_text("int refine(void) { return 0; }")
        (self.folder / "main.c").write_text("int refine(void); int main(void) { return refine(); }")
        subprocess.run(["gcc", "-shared", "-fPIC", "mesh.c", "-o", "libmesh.so"], cwd=self.folder, check=True)
        subprocess.run(["gcc", *options, "main.c", "-L.", "-lmesh", "-o", name], cwd=self.folder, check=True)
        (self.folder / "libmesh.so").unlink()
        return self.folder / name


class Diagnose(Case):
    def test_the_installed_package_is_the_one_under_test(self):
        self.assertNotIn(ROOT / "python", Path(whyfail.__file__).parents)
        self.assertEqual(doctest.testmod(whyfail), (0, 3))

    def test_text_bytes_and_paths_give_the_same_finding(self):
        text = GLIBC.read_text()
        for given in [text, text.encode(), text.encode("utf-16"), text + "\udcff", GLIBC, [GLIBC]]:
            self.assertEqual(ids(whyfail.diagnose(given)), ["loader.glibc-too-old"])

    def test_a_text_is_never_taken_for_a_file_or_an_option(self):
        for text in [str(GLIBC), "--help"]:
            self.assertEqual(ids(whyfail.diagnose(text)), [])

    def test_a_file_may_be_named_like_an_option_or_a_command(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        for name in ["-", "--help", "health"]:
            Path(name).write_text(GLIBC.read_text())
            self.assertEqual(ids(whyfail.diagnose(Path(name))), ["loader.glibc-too-old"], name)

    def test_a_real_exception(self):
        with self.assertRaises(OSError) as caught:
            ctypes.CDLL(str(self.broken("libsolver.so", "-shared", "-fPIC")))
        finding = whyfail.diagnose(caught.exception).findings[0]
        self.assertEqual((finding.id, finding.values["library"]), ("loader.library-not-found", "libmesh.so"))

    def test_a_failed_childs_output_is_read_with_its_exception(self):
        with self.assertRaises(subprocess.CalledProcessError) as caught:
            subprocess.run([self.broken("solver")], capture_output=True, check=True)
        self.assertEqual(ids(whyfail.diagnose(caught.exception)), ["loader.library-not-found"])

    def test_options(self):
        self.assertEqual(ids(whyfail.diagnose(GLIBC, ignore="loader.glibc-too-old")), [])
        self.assertIn("修复", str(whyfail.diagnose(GLIBC, lang="zh")))
        rules = ROOT / "tests" / "fixtures" / "site-rules"
        report = whyfail.diagnose("solver: cannot reach licence server lic1:27000", rules=rules)
        self.assertEqual(ids(report), ["site.licence-server"])

    def test_trouble_is_an_exception_with_our_message_and_what_was_found(self):
        with self.assertRaisesRegex(whyfail.WhyfailError, "^cannot read .*absent.log") as caught:
            whyfail.diagnose(self.folder / "absent.log", GLIBC)
        self.assertEqual(ids(caught.exception.report), ["loader.glibc-too-old"])
        with self.assertRaisesRegex(whyfail.WhyfailError, "there is no cause"):
            whyfail.diagnose("text", ignore="no.such-cause")
        with self.assertRaisesRegex(TypeError, "not int"):
            whyfail.diagnose([7])

    def test_the_objects_have_the_fields_of_the_json(self):
        schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
        shapes = {"report": schema, **schema["$defs"]}
        for name in ["Report", "Finding", "Ending", "Symptom", "Evidence", "Fix", "Step", "Event", "Limit"]:
            own = {field.name for field in dataclasses.fields(getattr(whyfail, name))} - {"json"}
            self.assertEqual(own, set(shapes[name.lower()]["properties"]), name)

    def test_a_logs_markup_stays_text_in_a_notebook(self):
        html = whyfail.diagnose("Segmentation fault (core dumped) ./solver <img src=x>")._repr_html_()
        self.assertIn("&lt;img src=x&gt;", html)
        self.assertNotIn("<img", html)


class Check(Case):
    def test_a_sound_and_a_broken_program(self):
        self.assertEqual(ids(whyfail.check("/bin/sh")), [])
        self.assertEqual(ids(whyfail.check(self.broken("solver"))), ["loader.library-not-found"])
        self.assertIn("loader.glibc-too-old", ids(whyfail.check(["/bin/sh"], against="centos7")))

    def test_a_missing_path(self):
        with self.assertRaisesRegex(whyfail.WhyfailError, "absent"):
            whyfail.check(self.folder / "absent")


class Command(Case):
    def test_the_module_is_the_command_even_off_the_path(self):
        done = subprocess.run([sys.executable, "-m", "whyfail", GLIBC], capture_output=True, text=True, env={})
        self.assertEqual(done.returncode, 1)
        self.assertIn("loader.glibc-too-old", done.stdout)

    def test_a_command_under_run_inherits_no_ignored_signal_from_python(self):
        show = ["grep", "SigIgn", "/proc/self/status"]
        under_run = subprocess.check_output([sys.executable, "-m", "whyfail", "run", "--", *show])
        self.assertEqual(under_run, subprocess.check_output(show))


class Notebook(Case):
    def cells(self, *cells):
        command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner", f"--ipython-dir={self.folder}"]
        typed = "\n".join(["%load_ext whyfail", *cells, ""])
        return subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout

    def test_a_failed_cell_is_explained_until_the_extension_is_unloaded(self):
        load = f"import ctypes; ctypes.CDLL('{self.broken('libsolver.so', '-shared', '-fPIC')}')"
        self.assertEqual(self.cells(load, "%unload_ext whyfail", load).count("[loader.library-not-found"), 1)

    def test_it_is_silent_about_an_ordinary_mistake(self):
        printed = self.cells("{}['labels']", "1 +", "print('done')")
        self.assertIn("KeyError", printed)
        self.assertNotRegex(printed, "known cause|Next:|whyfail")

    def test_a_report_shows_itself(self):
        printed = self.cells("import pathlib, whyfail", f"whyfail.diagnose(pathlib.Path('{GLIBC}'))")
        self.assertIn("[loader.glibc-too-old, confirmed]", printed)
