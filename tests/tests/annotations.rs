//! `--format github`, and the Action's step that uses it.

use std::fs;
use std::process::Command;

use whyfail_tests::check::Site;
use whyfail_tests::{diagnose, needs, outcome, root, whyfail};

const TOO_OLD: &str = "./app: /lib64/libc.so.6: version `GLIBC_2.38' not found (required by ./app)";

/// What the runner would obey, as in `ActionCommand.cs` of actions/runner: each command with its properties.
fn commands(log: &str) -> Vec<String> {
    let command = |line: &str| match line.trim_start().strip_prefix("::") {
        Some(rest) => Some(rest.split_once("::")?.0.replace("%3A", ":").replace("%2C", ",")),
        None => Some(line.split_once("##[")?.1.to_owned()),
    };
    log.split(['\n', '\r']).filter_map(command).collect()
}

fn annotate(log: &str) -> Vec<String> {
    commands(&outcome(whyfail().args(["--format", "github"]), log).1)
}

#[test]
fn a_finding_is_one_error_with_its_fix() {
    let (status, printed, _) = outcome(whyfail().args(["--format", "github"]), TOO_OLD);
    assert_eq!((status, printed.lines().count()), (1, 1), "{printed}");
    assert!(
        printed.starts_with("::error title=`app` needs glibc 2.38") && printed.contains("%0A  = fix: "),
        "{printed}"
    );
    assert_eq!(annotate("all is well"), [""; 0]);
    let unknown = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nKeyError: 'labels'\n";
    assert_eq!(annotate(unknown), ["error title=KeyError: 'labels'"]);
}

#[test]
fn neither_a_log_nor_a_files_name_gives_the_runner_a_command() {
    let site = Site::new("program 'a##[warning]x' 'int main(void) { return 0; }'");
    let odd = "%0A::warning::x ##[warning]x #\u{ad}#[warning]x";
    site.0.write("##[warning]x.log", format!("{TOO_OLD} {odd}\r::warning::x\n"));
    let printed = site.capture("./whyfail --format github '##[warning]x.log' '##[warning]gone'");
    assert_eq!(commands(&printed)[1..], ["warning title=whyfail"], "{printed}");
    assert!(printed.contains("%250A::warning") && !printed.replace('\u{ad}', "").contains("##["), "{printed}");
    let tree = site.capture("./whyfail check a#* --tree --format github");
    assert!(tree.contains("libc.so.6 resolves") && commands(&tree).is_empty(), "{tree}");
}

#[test]
fn the_matrix_is_shown_and_its_names_are_no_commands() {
    let site = Site::new("library '::error::x.so' ''; library '##[error]y.so' ''");
    let printed = site.capture("./whyfail check *.so --against centos7 --against rocky9 --format github");
    assert!(printed.contains("Rocky Linux 9\n") && printed.contains("\n| ::error::x.so "), "{printed}");
    assert_eq!(commands(&printed), [""; 0], "{printed}");
}

#[test]
fn a_python_test_that_crashes_is_annotated_at_its_source() {
    needs!("python3");
    let site = Site::new("");
    let source = "import ctypes, unittest.mock\nclass Mesh(unittest.TestCase):\n  def test_a(self): pass\n  \
        @unittest.mock.patch('os.getcwd')\n  def test_area(self, _): ctypes.string_at(0)\n";
    let file = site.0.write("test_mesh.py", source);
    let found = commands(&site.capture("./whyfail run --format github -- python3 -X faulthandler -m unittest"));
    let start = format!("error file={},line=5,title=", file.display());
    assert!(found.len() == 1 && found[0].starts_with(&start) && found[0].contains("`test_area`"), "{found:?}");
}

/// The lines are those of GoogleTest 1.12 and CTest 3.25.
#[test]
fn only_the_tests_that_did_not_end_are_named() {
    let ended = "[ RUN      ] Mesh.Ok\nno newline[       OK ] Mesh.Ok (0 ms)\n[ RUN      ] Mesh.Bad/0\n\
        [  FAILED  ] Mesh.Bad/0, where GetParam() = 4 (0 ms)\n[ RUN      ] Mesh.Skip\n[  SKIPPED ] Mesh.Skip (0 ms)\n";
    assert!(diagnose(&format!("{ended}Aborted (core dumped)\n")).get("crashed_tests").is_none());
    assert!(diagnose("[ RUN      ] Mesh.Area\n").get("crashed_tests").is_none(), "it may still be running");
    let found = annotate(&format!("{ended}[ RUN      ] Mesh.Area\nIllegal instruction (core dumped)\n"));
    assert!(found[0].starts_with("error title=the test `Mesh.Area` crashed: "), "{found:?}");

    let found = annotate(
        "1/3 Test #1: ok ...............................   Passed    0.00 sec\n\
         2/3 Test #2: area .............................***Exception: Illegal  0.00 sec\n\
         3/3 Test #3: load .............................Subprocess aborted***Exception:   0.00 sec\n",
    );
    assert_eq!(found[found.len() - 2..], ["area", "load"].map(|name| format!("error title=the test `{name}` crashed")));
}

#[test]
fn the_action_checks_files_and_runs_a_command() {
    let site = Site::new(
        "library libshape.so.1 'int area;'; program 'dist/my app' 'int main(void) { return 0; }' libshape.so.1
         program fine/app 'int main(void) { return 0; }'",
    );
    let action = fs::read_to_string(root().join("action.yml")).unwrap();
    let script = action.split("run: |\n").find(|script| script.contains("--format=github")).unwrap();
    let script = script.split("\n    - ").next().unwrap();
    let step = |inputs: &[(&str, &str)]| {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(site.0.path()).env("LC_ALL", "C");
        bash.envs([("WHYFAIL_PROGRAM", "./whyfail"), ("WHYFAIL_STRICT", "false")]).env_remove("LD_LIBRARY_PATH");
        let (status, printed, errors) = outcome(bash.envs(inputs.iter().copied()), "");
        (status, commands(&(printed + &errors)).concat())
    };
    assert_eq!(step(&[("WHYFAIL_RUN", "fine/app"), ("WHYFAIL_CHECK", "fine/*\n")]), (0, String::new()));
    assert_eq!(step(&[("WHYFAIL_CHECK", "none/*")]), (2, String::new()));
    // Whether that system has `libshape.so.1` is not known.
    let unsure = [("WHYFAIL_CHECK", "dist/*"), ("WHYFAIL_AGAINST", "ubuntu24.04")];
    assert_eq!(step(&unsure), (0, String::new()));
    assert_eq!(step(&[unsure[0], unsure[1], ("WHYFAIL_STRICT", "true")]), (2, String::new()));
    for (inputs, status, words) in [
        (
            &[("WHYFAIL_CHECK", "fine/app"), ("WHYFAIL_AGAINST", "ubuntu24.04\nCentOS 7\nubuntu24.04\n")][..],
            1,
            "loader.glibc-too-old",
        ),
        (&[("WHYFAIL_CHECK", "fine/app\ndist/my a*\n")], 1, "loader.library-not-found"),
        (&[("WHYFAIL_CHECK", "fine/app"), ("WHYFAIL_AGAINST", "centos7")], 1, "loader.glibc-too-old"),
        (&[("WHYFAIL_RUN", "fine/app\ndist/my\\ app | cat"), ("WHYFAIL_LANG", "zh")], 127, "找不到"),
    ] {
        let (found_status, found) = step(inputs);
        assert!(found_status == status && found.contains(words), "{inputs:?}: {found_status} {found}");
    }
}

#[test]
fn a_file_name_in_a_sheet_of_requirements_is_no_command() {
    let site = Site::new("program app 'int main(void) { return 0; }'; mv app '##[error]app'");
    let sheet = site.capture("./whyfail requires --format github '##[error]app'");
    assert!(sheet.contains("[error]app") && !sheet.contains("##["), "{sheet}");
}
