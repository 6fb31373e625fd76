//! A program that is left hanging for as long as a test looks at it.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{panic, thread};

use serde_json::Value;
use whyfail_tests::{Scratch, outcome, whyfail};

const PATIENCE: Duration = Duration::from_secs(90);

/// A bash script in a process group of its own, which is killed when the test ends.
pub struct Job(pub Child);

impl Job {
    pub fn start(scratch: &Scratch, script: &str) -> Self {
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(scratch.path()).env("LC_ALL", "C").process_group(0);
        Self(bash.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap())
    }

    pub fn pid(&self) -> String {
        self.0.id().to_string()
    }

    /// `whyfail hang` on this job, without py-spy.
    pub fn hang(&self) -> Command {
        let mut command = whyfail();
        command.env("PATH", "/nonexistent").args(["hang", &self.pid()]);
        command
    }

    #[track_caller]
    pub fn expect(&self, id: &str, says: &[&str]) -> Value {
        finding(self.hang(), id, says)
    }

    /// Waits until the job's waits end in this way, and fails at any finding on the way.
    #[track_caller]
    pub fn expect_idle(&self, end: &str) -> Value {
        idle(self.hang(), end)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = Command::new("bash").args(["-c", &format!("kill -KILL -- -{}", self.pid())]).output();
        let _ = self.0.wait();
    }
}

/// Tries until there is a value. An error says what was seen instead.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(seen) => assert!(start.elapsed() < PATIENCE, "{seen}"),
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn report(command: &mut Command) -> Value {
    let (status, printed, errors) = outcome(command, "");
    let report: Value = serde_json::from_str(&printed).expect(&errors);
    assert_eq!(status, i32::from(report["findings"] != Value::Array(Vec::new())), "{printed}");
    report
}

/// The only finding, once it has this id and its JSON holds these texts. The program needs time to get that far, and
/// on a busy machine a look may leave details out.
#[track_caller]
pub fn finding(mut command: Command, id: &str, says: &[&str]) -> Value {
    command.args(["--format", "json"]);
    eventually(|| match &report(&mut command)["findings"].as_array().unwrap()[..] {
        [found] if found["id"] == id && says.iter().all(|text| found.to_string().contains(text)) => Ok(found.clone()),
        others => Err(format!("{id} with {says:?} was expected of {command:?}, but there is {others:#?}")),
    })
}

#[track_caller]
pub fn idle(mut command: Command, end: &str) -> Value {
    command.args(["--format", "json"]);
    eventually(|| {
        let report = report(&mut command);
        assert!(report["findings"][0].is_null(), "{report:#}");
        if report["notices"][0]["values"]["end_waits"] == end {
            Ok(report)
        } else {
            Err(format!("not {end}: {report:#}"))
        }
    })
}

/// Each look mostly sleeps, so the cases of a test run side by side.
pub fn each<T: Sync>(cases: &[T], test: impl Fn(&T) + Sync) {
    let test = &test;
    thread::scope(|scope| {
        let running: Vec<_> = cases.iter().map(|case| scope.spawn(move || test(case))).collect();
        running.into_iter().for_each(|case| case.join().unwrap_or_else(|failure| panic::resume_unwind(failure)));
    });
}
